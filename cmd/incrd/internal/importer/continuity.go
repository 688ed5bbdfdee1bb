package importer

import (
	"fmt"
	"math"
	"time"
)

// A high enough value keeps an exported counter's numbers from repeating. This file checks that the IDs cannot repeat
// either, since an ID also depends on the rule, the key's name and the period.

const waysToContinue = "restore a backup of the source, which keeps rules and secrets, or give the key the source's "

// compareExport sets the misfit of an exported counter, and drops a value that no longer counts.
func (s *server) compareExport(st *keyStatus, now time.Time, margin int64) error {
	if st.note == nil {
		return nil
	}
	if st.misfit = st.numberingMisfit(); st.misfit != "" {
		return nil
	}
	if st.note.heldIn != "" && st.note.heldIn != s.clusterID {
		st.misfit = "was held since a restore when it was exported, so its value may be behind its last ID; raise it in the source, and export again"
		return nil
	}
	if st.note.period == "" {
		return nil
	}
	period, err := st.rule.periodAt(now)
	switch {
	case err != nil:
		return err
	case period < st.note.period:
		st.misfit = fmt.Sprintf("has its value for the period %s, which has not begun here and would start again; "+
			"give the key the source's ZONE, and compare the two clusters' TIME", st.note.period)
	case period > st.note.period && st.rule.gapless:
		// Any other key may as well skip, which is safe even if its source was ahead of its clock.
		st.value, st.lapsed = min(st.rule.ids.Origin(), math.MaxInt64-margin)+margin, true
	}
	return nil
}

// numberingMisfit says why the key's rule here could repeat the source's IDs, or returns "". The test is the server's
// own for changing the rule of a key in use.
func (st *keyStatus) numberingMisfit() string {
	from, to := &st.note.numbering, &st.rule.numbering
	switch silent := st.note == silentNote; {
	case to.template.Coded() && (silent || from.template.Coded() && from.secretID == ""):
		return "has a {code}, and the export does not say which SECRET the source had, so codes could repeat; " +
			"upgrade the source and export again, or restore a backup of it, which keeps secrets; " +
			"if you know that the rule and its SECRET are the same, import only the first three columns"
	case silent:
	case from.template.Coded() && to.template.Coded() && from.secretID != to.secretID:
		return "has another SECRET here than in the source, or this server is too old to show it, so its codes could repeat; " + waysToContinue + "SECRET"
	case !to.template.Continues(&from.template, []byte(st.key)) || to.template.ShiftsKey(&from.template):
		return fmt.Sprintf("had %v in the source and has %v here, so its IDs could repeat; %srule, with any SECRET", from, to, waysToContinue)
	case from.template.Coded() && st.keySum != keySum(st.key):
		return "had another name in the source, and codes depend on the name, so they could repeat; import it under that name, without --prefix"
	}
	return ""
}
