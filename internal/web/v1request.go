package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The JSON API refuses whatever it would otherwise ignore. A mistyped parameter must not cost the caller an ID.

// echo quotes the start of a caller's text, for an error.
func echo(text string) string { return strconv.Quote(text[:min(len(text), 64)]) }

// readQuery parses the query, which may have each of params once.
func (c *call) readQuery(params []string) (err error) {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return invalid("the query is malformed; percent-encode its values, and join them with &")
	}
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		switch values := c.query[name]; {
		case !slices.Contains(params, name):
			return invalid(fmt.Sprintf("there is no query parameter %s; this route takes %s", echo(name), listOrNone(params)))
		case len(values) > 1:
			return invalid("the query repeats " + name + "; give it once")
		case values[0] == "":
			return invalid(name + " is empty; give a value, or leave the parameter out")
		}
	}
	return nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// positive returns a query parameter that must lie from 1 to most, or the fallback if the query lacks the parameter.
func (c *call) positive(name string, fallback, most int64) (int64, error) {
	if !c.query.Has(name) {
		return fallback, nil
	}
	n, err := strconv.ParseInt(c.query.Get(name), 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, invalid(fmt.Sprintf("%s must be an integer from 1 to %d", name, most))
	}
	return n, nil
}

const idempotencyHeader = "Idempotency-Key"

var (
	// quotedHeader matches a string of RFC 8941, which is the standard form of an Idempotency-Key.
	quotedHeader = regexp.MustCompile(`^"([ !#-\[\]-~]|\\["\\])*"$`)

	errNotIdempotent = invalid("this route makes new IDs for every request; leave out " + idempotencyHeader + ", which is for counters")
)

// requestID returns the Idempotency-Key, or nil if there is none.
func (c *call) requestID() ([]byte, error) {
	values := c.r.Header[idempotencyHeader]
	if len(values) == 0 {
		return nil, nil
	}
	id := values[0]
	if strings.HasPrefix(id, `"`) {
		if !quotedHeader.MatchString(id) {
			return nil, invalid(`a quoted ` + idempotencyHeader + ` must be printable ASCII, end with a quote, and escape only " and \; or send it bare`)
		}
		id, _ = strconv.Unquote(id) // Go's strings have both escapes
	}
	if len(values) > 1 {
		return nil, invalid("the request repeats " + idempotencyHeader + "; give it once")
	} else if id == "" { // an unset variable would give every order the same number
		return nil, invalid(idempotencyHeader + " is empty; give each request its own")
	}
	return []byte(id), nil
}

// readBody reads a JSON object whose members are strings, and are among names. An empty body is an empty object.
func (c *call) readBody(names ...string) (map[string]string, error) {
	body, err := io.ReadAll(c.r.Body)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, problem{http.StatusRequestEntityTooLarge, "body_too_large", longBodyReason}
	case err != nil:
		return nil, invalid("the body did not arrive whole; send the request again")
	case len(body) == 0:
		return nil, nil
	}
	members, ok := stringMembers(body)
	if len(names) == 0 && (!ok || len(members) > 0) {
		return nil, invalid("this route takes no body; give its parameters in the query")
	} else if !ok {
		return nil, invalid("the body must be a JSON object in UTF-8, with one string for each of " + listOrNone(names))
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(names, name) {
			return nil, invalid(fmt.Sprintf("there is no member %s; the body takes %s", echo(name), listOrNone(names)))
		}
	}
	return members, nil
}

// stringMembers parses a JSON object of strings. Unlike json.Unmarshal, it accepts no null, no repeated member and no
// invalid UTF-8.
func stringMembers(body []byte) (members map[string]string, ok bool) {
	in := json.NewDecoder(bytes.NewReader(body))
	if first, _ := in.Token(); first != json.Delim('{') || !json.Valid(body) || !utf8.Valid(body) {
		return nil, false
	}
	members = map[string]string{}
	for in.More() {
		name, _ := in.Token() // the body is valid
		value, _ := in.Token()
		text, isText := value.(string)
		if _, repeated := members[name.(string)]; repeated || !isText {
			return nil, false
		}
		members[name.(string)] = text
	}
	return members, true
}
