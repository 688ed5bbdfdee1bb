package issuer

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const (
	// maxMeteredTokens is how many named tokens a node counts apart, which bounds the series of its metrics.
	maxMeteredTokens = 1000
	// OtherTokens stands for the named tokens beyond maxMeteredTokens. No token can have this name.
	OtherTokens = "(other)"
)

// A TokenUse is what one named token has done on this node.
type TokenUse struct {
	Name string
	// IDs counts those of every kind. Refused and Denied count the errors REFUSED and NOPERM.
	IDs, Refused, Denied uint64
	// LastUsed has, by id, the Unix time of the latest request with each of the token's present secrets.
	LastUsed map[string]int64
}

// tokenMeters counts by name, so a token's figures outlast its secrets. It is safe for concurrent use.
type tokenMeters struct {
	mu     sync.RWMutex // guards byName
	byName map[string]*tokenMeter
}

type tokenMeter struct {
	ids, refused, denied atomic.Uint64

	mu sync.Mutex // guards lastUsed
	// lastUsed has at most op.MaxTokenSecrets entries.
	lastUsed map[op.TokenHash]int64
}

// of returns a name's meter, or the meter of OtherTokens if all the others are taken.
func (ms *tokenMeters) of(name string) *tokenMeter {
	ms.mu.RLock()
	m := ms.byName[name]
	if m == nil && len(ms.byName) > maxMeteredTokens {
		m = ms.byName[OtherTokens]
	}
	ms.mu.RUnlock()
	if m != nil {
		return m
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byName == nil {
		ms.byName = map[string]*tokenMeter{}
	}
	if ms.byName[name] == nil && len(ms.byName) >= maxMeteredTokens {
		name = OtherTokens
	}
	if ms.byName[name] == nil {
		ms.byName[name] = &tokenMeter{lastUsed: map[op.TokenHash]int64{}}
	}
	return ms.byName[name]
}

// noteUse records the time of a request with one of a token's secrets, and forgets the secrets that have ended.
func (ms *tokenMeters) noteUse(token op.Reach, secret op.TokenHash, unix int64) {
	m := ms.of(token.Name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.lastUsed[secret]; !known {
		maps.DeleteFunc(m.lastUsed, func(s op.TokenHash, _ int64) bool { return !slices.Contains(token.Secrets, s) })
	}
	m.lastUsed[secret] = unix
}

// read returns the figures of the tokens that named still finds, and frees the other tokens' meters.
func (ms *tokenMeters) read(named func(string) op.Reach) (uses []TokenUse) {
	ms.mu.RLock()
	meters := maps.Clone(ms.byName)
	ms.mu.RUnlock()
	for name, m := range meters {
		token := named(name)
		if token.Empty() && name != OtherTokens {
			ms.mu.Lock()
			delete(ms.byName, name)
			ms.mu.Unlock()
			continue
		}
		use := TokenUse{name, m.ids.Load(), m.refused.Load(), m.denied.Load(), map[string]int64{}}
		m.mu.Lock()
		for _, secret := range token.Secrets {
			use.LastUsed[secret.ID()] = max(use.LastUsed[secret.ID()], m.lastUsed[secret])
		}
		m.mu.Unlock()
		uses = append(uses, use)
	}
	return uses
}

// TokenUses lists, in no order, the named tokens that have been used on this node since it started.
func (is *Issuer) TokenUses() []TokenUse { return is.tokens.read(is.node.Store().NamedToken) }

// NoteUse records that a request has come with a token. Like the other notes, it ignores a token without a name.
func (is *Issuer) NoteUse(secret op.TokenHash) {
	if secret == "" {
		return
	}
	if token := is.node.Store().Reach(secret); token.Name != "" {
		is.tokens.noteUse(token, secret, time.Now().Unix())
	}
}

// NoteIDs counts IDs for a token. Do counts the IDs of its own operations.
func (is *Issuer) NoteIDs(secret op.TokenHash, ids uint64) {
	if secret == "" || ids == 0 {
		return
	}
	if name := is.TokenName(secret); name != "" {
		is.tokens.of(name).ids.Add(ids)
	}
}

// NoteError counts an error that a token's client is given, if the error is REFUSED or NOPERM.
func (is *Issuer) NoteError(secret op.TokenHash, err error) {
	if secret == "" || err == nil {
		return
	}
	code := "REFUSED"
	if _, refused := errors.AsType[op.Refusal](err); !refused {
		line, _ := errors.AsType[op.Error](err)
		code = line.Code()
	}
	is.noteErrorCode(secret, code)
}

func (is *Issuer) noteErrorCode(secret op.TokenHash, code string) {
	switch name := is.node.Store().Reach(secret).Name; {
	case name == "":
	case code == "REFUSED":
		is.tokens.of(name).refused.Add(1)
	case code == "NOPERM":
		is.tokens.of(name).denied.Add(1)
	}
}

// count adds a pipeline's IDs to the node's figures and to the token's. A script's error is counted here too, since
// the front end passes a script's reply on unread.
func (is *Issuer) count(secret op.TokenHash, ops []op.Op, results []op.Result) {
	ids := is.stats.countIssued(ops, results)
	if secret == "" {
		return
	}
	is.NoteIDs(secret, ids)
	for i := range ops {
		if ops[i].Kind != op.KindScript || results[i].Code != op.OK {
			continue
		}
		if line, failed := strings.CutPrefix(results[i].ScriptReply().Reply, "-"); failed {
			is.noteErrorCode(secret, op.Error(line).Code())
		}
	}
}
