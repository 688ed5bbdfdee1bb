package mutants

// serialMutants are those of formats, ledgers and pauses.
func serialMutants() []Mutant {
	const (
		ledger, moves, calendar = "fsm/ledger.go", "fsm/rules.go", "fsm/rule/serial/calendar.go"
		alphabet                = "fsm/rule/serial/alphabet.go"
		reformats, holes        = "TestAFormatChangesOnALiveKeyOnlyWhereNoIDCanRepeat", "TestNoPeriodOfALedgerHasAHoleOrADouble"
	)
	return []Mutant{
		{"format-period", []edit{{calendar, " || sideShown(c.yearStart)", " || true"}}, "./fsm/rule/serial", "TestATemplateIsAcceptedIfItsFieldsTellThePeriod", "decodes to"},
		{"format-stamp", []edit{{calendar, "t.PeriodOf(now) == period", "true"}}, "./fsm/rule/serial", "TestACounterInALaterPeriodShowsThatPeriodsStart", ""},
		{"format-week", []edit{{calendar, "return c, c.checkWeekShown(fields)", "return c, nil"}}, "./fsm/rule/serial", "TestAFormatThatHidesTheWeekIsRefusedWithTheRemedy", "<nil>"},
		{"format-groups", []edit{{moves, "!m.To.Template.Continues(&m.From.Template, c.key)", "false"}}, "./fsm", reformats, ""},
		{"format-negative", []edit{{moves, " || c.has(flagNegative)", ""}}, "./fsm", "TestAKeyThatHasBeenBelowZeroKeepsItsFormat", ""},
		{"code-end", []edit{{"fsm/rule/rule.go", "min(r.Max, r.Template.Last())", "r.Max"}}, "./fsm", "TestACodeKeepsItsSecretAndEndsAfterItsLast", ""},
		{"alphabet-repeat", []edit{{alphabet, "strings.ContainsRune(symbols[:i], symbol)", "i < 0"}}, "./fsm/rule/serial", "TestOwnSymbolsThatCouldRepeatAnIDAreRefused", "twice"},
		{"alphabet-change", []edit{{"fsm/rule/serial/skeleton.go", "t.alphabet == earlier.alphabet", "true"}}, "./fsm/rule/serial", "TestACodeContinuesOnlyWithItsSymbolsAndGroups", "continues"},
		{"ledger-gap", []edit{{ledger, "t.recordGap(c, before)", "_ = before"}}, "./fsm", holes, ""},
		{"ledger-period", []edit{{ledger, "return r.last // a reset", "_ = r // a reset"}}, "./fsm", holes, ""},
		{"pause", []edit{{"fsm/increment.go", "case c.rule.Paused():", "case false:"}}, "./fsm", "TestAPausedKeyIssuesNothingButCanBeRaised", "paused"},
	}
}
