package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

func tokenItem(token *op.TokenSpec) Item {
	item := Item{Subject: op.TokenSubject(token)}
	var hashes []string
	for _, secret := range token.Secrets {
		hashes = append(hashes, hex.EncodeToString([]byte(secret)))
	}
	item.add("sha256", sortedSet(hashes)...)
	item.add("patterns", sortedSet(token.Patterns)...)
	item.add("access", token.Access.String())
	if n := token.Limits.MaxCount(); n != op.DefaultMaxCount {
		item.add("maxcount", decimal(n))
	}
	if n := token.Limits.MaxKeys(); n != op.AnyKeys {
		item.add("maxkeys", decimal(n))
	}
	return item
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// tokenSpec reads an item. A token without a name stands under its id.
func tokenSpec(item *Item) (op.TokenSpec, error) {
	token := op.TokenSpec{Name: item.Name, Access: op.AccessIssue}
	var mistakes []error
	for _, option := range item.Options {
		if err := setTokenOption(&token, option); err != nil {
			mistakes = append(mistakes, item.mistake(option.Line, err))
		}
	}
	if mistakes != nil {
		return token, errors.Join(mistakes...)
	}
	var err error
	switch hashes := item.values("sha256"); {
	case len(token.Secrets) == 0 || len(token.Patterns) == 0:
		err = errors.New("a token needs sha256 and patterns")
	case len(hashes) == 1 && op.RefToken([]byte(item.Name)).ID != "" && strings.HasPrefix(strings.ToLower(hashes[0]), strings.ToLower(item.Name)):
		token.Name = ""
	default:
		err = op.CheckTokenName([]byte(item.Name))
	}
	if err != nil {
		return token, item.mistake(item.Line, err)
	}
	return token, nil
}

func setTokenOption(token *op.TokenSpec, option Option) (err error) {
	switch option.Name {
	case "sha256":
		for _, text := range sortedSet(option.Values) {
			hash, err := hex.DecodeString(text)
			if err != nil || len(hash) != sha256.Size {
				return errors.New(`sha256 takes the 64 hex digits of the token's hash, and not the token; make them with: printf %s "$TOKEN" | sha256sum`)
			} else if op.TokenHash(hash) == op.HashToken(nil) {
				return errors.New("this sha256 is that of an empty text, as from a variable that was not set; hash the token itself")
			}
			token.Secrets = append(token.Secrets, op.TokenHash(hash))
		}
	case "patterns":
		token.Patterns = option.Values
	case "access":
		token.Access, err = op.ParseTokenAccess(option.Values[0])
	case "maxcount", "maxkeys":
		token.Limits, err = token.Limits.With(option.Name, option.Values[0])
	default:
		err = fmt.Errorf("unknown option %.64q; use sha256, patterns, access, maxcount and maxkeys", option.Name)
	}
	return err
}

func normalizeToken(written *Item, _ site.Site) (Item, error) {
	token, err := tokenSpec(written)
	return tokenItem(&token), err
}

func editToken(edits *op.Edits, d Difference) error {
	token, err := tokenSpec(cmp.Or(d.After, d.Before))
	if d.After == nil {
		token.Patterns = nil
	}
	edits.Tokens = append(edits.Tokens, token)
	return err
}

// isRenamed reports whether a file gives all of a token's secrets to other tokens. taken has the file's hashes.
func isRenamed(item *Item, taken map[string]bool) bool {
	return item.Section == op.Tokens && !slices.ContainsFunc(item.values("sha256"), func(hash string) bool { return !taken[hash] })
}
