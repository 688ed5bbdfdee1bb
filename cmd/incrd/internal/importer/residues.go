package importer

import (
	"maps"
	"math/big"
	"slices"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// An auto-increment jumps past any ID that is inserted explicitly. So while some writers still use the auto-increment,
// no margin keeps its IDs apart from incrd's. Residues do: if each server counts by n from its own offset, and incrd
// has another offset, they can run side by side indefinitely.

// The names of this file's doubts, for --ignore.
const (
	marginDoubt   = "@margin"
	residuesDoubt = "@residues"
	serversDoubt  = "@servers"
	sessionsDoubt = "@sessions"
	othersDoubt   = "@others"
)

// apartFrom reports whether two strides have no ID in common.
func (s stride) apartFrom(other stride) bool {
	common := new(big.Int).GCD(nil, nil, big.NewInt(s.increment), big.NewInt(other.increment)).Int64()
	return common > 1 && (s.offset-other.offset)%common != 0
}

// placeBeside checks that a counter stays clear of the source's auto-increment, which may still be in use, and sets
// c.beside. server is nil for a dump.
func (p *plan) placeBeside(server *schema.Server, c *counter) (err error) {
	if server != nil {
		ours, theirs := p.ruleOf(c.key).stride(), stride{server.Increment, server.Offset}
		c.beside = ours.apartFrom(theirs)
		p.noteResidue(theirs.increment, theirs.offset)
		if c.beside {
			p.anyBeside = true
			p.noteResidue(theirs.increment, ours.offset%theirs.increment)
			if server.StaleSessions {
				p.doubt(sessionsDoubt, "at %s still have other settings than the server's %v; make every writer reconnect", server.Addr, theirs)
			}
		} else if ours.increment > 1 {
			p.doubt(residuesDoubt, "of the server at %s, whose auto-increments have %v, overlap with incrd's %v; "+
				"set its auto_increment_increment and auto_increment_offset, unless no insert will take an ID from it again", server.Addr, theirs, ours)
		}
		if c.beside && p.checking { // The server's own IDs may well be ahead.
			if c.value, err = p.valueOf(c.key); err == nil {
				c.value, err = server.HighestRow(ours.increment, ours.offset, c.value)
			}
		}
	}
	if p.margin > 0 && !c.beside {
		p.doubt(marginDoubt, "keeps no auto-increment away from incrd, since the first row with one of incrd's IDs lifts it there; "+
			"give each a residue of its own, as docs/guides/move-in.md shows, unless no insert will take an ID from it again")
	}
	return err
}

func (p *plan) noteResidue(increment, offset int64) {
	if p.residues[increment] == nil {
		p.residues[increment] = make(map[int64]bool)
	}
	p.residues[increment][offset] = true
}

// doubtUnseenServers looks for residues that belong neither to a source nor to incrd.
func (p *plan) doubtUnseenServers() {
	for _, increment := range slices.Sorted(maps.Keys(p.residues)) {
		if known := p.residues[increment]; int64(len(known)) < increment {
			p.doubt(serversDoubt, "may be missing: auto_increment_increment is %d, and only the residues %v belong to a source or to incrd; "+
				"give the URLs of all servers at once, and the keys their INCREMENT and OFFSET with SEQ.RULE SET, unless the other residues are unused", increment, slices.Sorted(maps.Keys(known)))
		}
	}
}

// doubtOtherCounters raises a doubt if a source stays in service, and has other counters that no residue keeps apart
// from incrd.
func (p *plan) doubtOtherCounters() {
	if !p.anyBeside || p.margin > 0 {
		return
	}
	for _, c := range p.counters {
		if !c.beside && !p.ruleOf(c.key).stride().apartFrom(stride{max(c.stride.increment, 1), c.stride.offset}) {
			p.doubt(othersDoubt, "than the auto-increments, such as %.200q, keep to no residue of their own; "+
				"stay ahead of those with --margin, unless nothing takes their IDs any more", c.key)
			return
		}
	}
}

// marginOf is 0 for a key that residues keep apart.
func (p *plan) marginOf(c counter) int64 {
	if c.beside {
		return 0
	}
	return p.margin
}
