package mutants

// invoiceMutants are those of AT and of repeated requests.
func invoiceMutants() []Mutant {
	const (
		backdating, restore = "fsm/backdating.go", "fsm/restore.go"
		property, waits     = "TestATKeepsSerialsUniqueAndLedgersWhole", "TestATWaitsForARaiseWhereAnotherSystemMayHaveNumbered"
		unrefused           = "want an error with"
	)
	return []Mutant{
		{"at-owned", []edit{{backdating, "case !history.owns(period):", "case false:"}}, "./fsm", property, repeated},
		{"at-span", []edit{{backdating, "span{period, period, c.value}", "span{period, period, 0}"}}, "./fsm", property, repeated},
		{"at-restore", []edit{{restore, "c.disownBefore(t.lastLostPeriod(c) + 1)", ""}}, "./fsm", property, repeated},
		{"at-takeover", []edit{{"fsm/sites.go", "c.disownBefore(c.period)", ""}}, "./fsm", waits, unrefused},
		{"at-import", []edit{{backdating, "(value > c.value || c.held", "(c.held"}}, "./fsm", waits, unrefused},
		{"at-trimmed", []edit{{"fsm/ledgertrim.go", "t.noteTrimmed(&c, old)", ""}}, "./fsm", property, "HOLE OR DOUBLE"},
		{"once-other", []edit{{"fsm/once.go", " && asked.Date == date", ""}}, "./fsm", "TestARequestIDRepeatsOnlyTheSameRequest", unrefused},
		{"once-void", []edit{{"fsm/ledgerentries.go", "found && t.format", "false && found && t.format"}}, "./fsm", "TestALedgerFindsARequestAndRefusesToRepeatAVoidNumber", unrefused},
	}
}
