package mutants

const periods = "fsm/periods.go"

var pastPeriods = edit{periods, "max(t.origin(c), history.highest(period))", "t.origin(c)"}

// timeMutants are those of the majority's time, and of dated serials.
func timeMutants() []Mutant {
	const lacking = "TestAKeyThatTheCopyLacksSkipsEveryPeriodThatTheOldClusterMayHaveBegun"
	return []Mutant{
		{
			"clock-patience", []edit{{"raftnode/internal/members/clock.go", "min(originMs, c.lastingMs)", "originMs"}},
			scenarios, "TestAShortGlitchOfAllClocksDoesNoHarm", "THE GLITCH WAS FOLLOWED",
		},
		{
			"unseen-time", []edit{{"internal/issuer/planner/round.go", "p.clock.forgetUnseen()", ""}},
			"./internal/issuer", "TestAWrongTimeThatNobodySawLeavesNoLead", "got 2027",
		},
		{"past-periods", []edit{pastPeriods}, "./fsm", "TestNoLeapResetOrRestoreRepeatsASerial", "again: true"},
		{"unknown-past", []edit{{periods, " || period < history.since", ""}}, "./fsm", "TestAKeyFromFormat1DoesNotGoBackBeyondWhatItKnows", ""},
		{"repeated-hour", []edit{{"fsm/rule/serial/zone.go", "if began.IsZero() {", "if true {"}}, "./fsm", lacking, "in_the_repeated_hour"},
		{"restored-period", []edit{{periods, "floor > 0 && ", "false && "}}, "./fsm", lacking, "just_before_a_new_period"},
		{
			"restored-lead", []edit{{"raftnode/internal/datadir/restore.go", "sinceMs >= 2*copied.LeadMs", "true"}},
			"./raftnode/internal/datadir", "TestARestorePassesTheTimeThatALeadWentOnTo", "resumes at",
		},
		{
			"raised-period", []edit{{"fsm/assignment.go", "t.format >= datedRaises && c.rule.Dated()", "false"}},
			"./fsm", "TestARaiseCountsWithinItsPeriod", "",
		},
	}
}
