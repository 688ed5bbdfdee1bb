package importer

import (
	"context"
	"fmt"
)

// check fails if a counter can issue an ID at or below the source's value, or is held.
func check(ctx context.Context, s *server, p *plan, out *report) error {
	failed, anyLocal := 0, false
	err := s.compare(ctx, p, out, func(st *keyStatus) error {
		anyLocal = anyLocal || st.lentToNodes
		if danger := st.danger(); danger != "" {
			failed++
			out.listf("%q %s", st.key, danger)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if anyLocal && failed == 0 {
		if unreached, err := s.unreachedNodes(ctx); err != nil {
			return err
		} else if unreached != "" {
			return fmt.Errorf("the check failed: %s", unreached)
		}
	}
	out.checked(p, failed)
	if failed > 0 {
		return fmt.Errorf("the check failed: %d of %s could repeat the source's IDs or cannot issue; import the source, put right what is then left, and check again",
			failed, plural(len(p.counters), "counter"))
	}
	return nil
}

// danger says why the key is not known to stay above the source's value, or is empty.
func (st *keyStatus) danger() string {
	next, left := st.rule.ids.Following(st.current)
	afterSeed, _ := st.rule.ids.Following(st.seeded)
	tooLow := left > 0 && next <= st.value
	switch {
	case st.misfit != "":
		return st.misfit
	case st.hold == held:
		return "is held since a restore, and issues nothing until an import releases it"
	case !st.exists && tooLow:
		return fmt.Sprintf("is missing, and would issue %d first, while the source is at %d", next, st.value)
	case !st.exists && st.beside:
		return "is missing, so it could repeat IDs from before the source kept to its residues"
	case st.max != 0 && st.current > st.max && st.rule.ids.Max == st.max:
		return fmt.Sprintf("is at %d, beyond the %d at which its column ends", st.current, st.max)
	case !st.exists && st.rule.explicit:
		return "is missing, and its rule lets no caller's INCR create it"
	case tooLow && st.beside:
		return fmt.Sprintf("would issue %d next, while the source has %d in the same residue; a writer may not have reconnected since its server's settings changed", next, st.value)
	case tooLow:
		return fmt.Sprintf("would issue %d next, while the source is at %d", next, st.value)
	case st.seeded < st.current && afterSeed <= st.value:
		return fmt.Sprintf("is missing, and before data format 3 would issue %d after a SETNX of 0, while the source is at %d", afterSeed, st.value)
	case st.hold == perhapsHeld:
		return "is missing, and a restore may hold it until an import creates it"
	case st.expiresEarly:
		return expiryDanger
	case st.lentToClients:
		return fmt.Sprintf(loanDanger, st.value)
	case st.lentToNodes && !st.nodesRaised:
		return fmt.Sprintf("is local, and nodes may hold ranges at or below %d", st.value)
	}
	return ""
}

// No raise removes these dangers, so an import fails for them as a check does. loanDanger takes the source's value.
const (
	expiryDanger = "expires while the source's lives on, and then starts again; keep it with PERSIST or a later EXPIRE"
	loanDanger   = "has lent ranges, whose holders may still issue IDs at or below %d; restart the Go clients, Tinyid clients and other users of SEQ.RANGE"
)
