package op

import "github.com/incrd/incrd/fsm/dataformat"

// A Kind names an operation. The numbers are part of the log format.
type Kind uint8

// The operations. Each comment names the constructor, if the operation has more than a Key, and after the arrow the
// method that reads the result. DecodeInfo is in the package fsm.
const (
	KindIncr    Kind = 1  // Incr → Issue
	KindNext    Kind = 2  // Key, NextOnce or Next → Issue
	KindRange   Kind = 3  // Range → Loan, and Text for DecodeInfo
	KindRaise   Kind = 4  // Raise → Value, Epoch
	KindSet     Kind = 5  // Set → Assignment, Epoch
	KindExpire  Kind = 6  // Key and WithDeadline → Changed
	KindPersist Kind = 7  // Key → Changed
	KindDel     Kind = 8  // Key → Changed
	KindDrop    Kind = 9  // Key → Changed, Epoch
	KindFlush   Kind = 10 // deletes every counter
	KindFloor   Kind = 11 // Floor → Value

	KindRuleSet      Kind = 12 // RuleSet, and the flag Cascade → Epoch, and Text for rule.DecodeList: rules to warn about
	KindRuleDel      Kind = 13 // Key is a pattern → Changed, Epoch
	KindTokenAdd     Kind = 14 // TokenAdd, WithTokenSettings and WithTokenLimits
	KindTokenDel     Kind = 15 // Key is a TokenHash → Changed
	KindGeneratorSet Kind = 16 // GeneratorSet, and WithPool
	KindSnowflake    Kind = 17 // Snowflake → Flakes

	// If a guard fails, the covered operations (see Covering) do not run, and get the guard's result.
	KindGuardUnchanged Kind = 18 // GuardUnchanged
	KindGuardDeletable Kind = 19 // Key

	KindGet       Kind = 20 // Key → Reading
	KindWatch     Kind = 21 // Key → Version
	KindInfo      Kind = 22 // Key, or Report → Usage, and Text for DecodeInfo
	KindSize      Kind = 23 // → Size
	KindGenerator Kind = 24 // Key is a name → Text for DecodeSettings
	KindToken     Kind = 25 // Key is a TokenHash → Text for DecodeReach

	// Listings never enter the log, and must be alone in their request.
	KindScan          Kind = 26 // Scan → Cursor, and Text for DecodeStrings
	KindKeys          Kind = 27 // Keys → Text for DecodeStrings
	KindRuleList      Kind = 28 // → Text for rule.DecodeList
	KindTokenList     Kind = 29 // → Text for DecodeTokens
	KindGeneratorList Kind = 30 // → Text for DecodeGenerators

	// The leader's own operations.
	KindLease    Kind = 31 // Lease → Grant, and Text for DecodeInfo, as before the grant
	KindExtend   Kind = 32 // Extend → Extension
	KindGiveBack Kind = 33 // GiveBack or GiveBackPositions
	KindReserve  Kind = 34 // Reserve → Reservation
	KindSweep    Kind = 35 // Sweep → Changed if there may be more to do

	KindClock      Kind = 36 // → StoreTime
	KindClockReset Kind = 37 // → StoreTime; it must be alone in its request
	KindSurvey     Kind = 38 // Survey → SurveyStep

	KindScript  Kind = 39 // Script → ScriptReply; it never enters the log
	KindEffects Kind = 40 // Effects.Op → ScriptReply

	KindTokenRevoke Kind = 41 // TokenRevoke → Changed

	KindIncrWithin    Kind = 42 // IncrWithin → Value, Applied
	KindSetIf         Kind = 43 // Set and Comparing → Assignment, Epoch
	KindGuardSettable Kind = 44 // GuardSettable; Missing if its conditions do not hold

	KindWorkerLease   Kind = 45 // WorkerLease → Window
	KindWorkerRelease Kind = 46 // WorkerRelease → Changed

	KindSpec   Kind = 47 // Key → Text for serial.DecodeSpec
	KindLedger Kind = 48 // Ledger → Text for DecodeLedger; a listing
	KindLookUp Kind = 49 // LookUp → Text for DecodeLedger, or Missing
	KindVoid   Kind = 50 // Void → Changed

	KindCurrent Kind = 51 // Key → Value
	KindRanking Kind = 52 // → Ranking; a listing

	KindDropAll Kind = 53 // DropAll, and the flag Forced → Epoch

	KindTokenChange Kind = 54 // TokenChange.Op → Changed, if the verb is about a pattern

	KindConfigure     Kind = 55 // Edits.Op → as a KindRuleSet
	KindTryConfigure  Kind = 56 // Edits.Op; a listing, which fails if a KindConfigure would
	KindConfiguration Kind = 57 // → Text for fsm.DecodeConfiguration; a listing
	KindSite          Kind = 58 // → Value: the site's number, or -1

	KindNextWith      Kind = 59 // Next → Issue, for Texts
	KindRaiseAt       Kind = 60 // RaiseAt → Value, Epoch
	KindLookUpRequest Kind = 61 // LookUpRequest → Text for DecodeLedger, or Missing
)

// operations describes each kind once, for dispatch, tokens, retries, the leader's give-backs and the data format gate.
// Logs replay through this table, so a row must never change once its data format is released.
var operations = [256]operation{
	KindIncr:    {scope: OneCounter, effect: writes, access: tokensIfIssuing, retry: RetrySkips, ids: amount},
	KindNext:    {scope: OneCounter, effect: writes, access: tokens, retry: RetrySkips, ids: one, dated: true},
	KindRange:   {scope: OneCounter, effect: writes, access: tokens, retry: RetrySkips, ids: amount},
	KindRaise:   {scope: OneCounter, effect: writes, access: writers, dated: true, epoch: plainEpoch},
	KindSet:     {scope: OneCounter, effect: writes, access: writers, epoch: assignedEpoch},
	KindExpire:  {scope: OneCounter, effect: writes, access: writers},
	KindPersist: {scope: OneCounter, effect: writes, access: writers},
	KindDel:     {scope: OneCounter, effect: writes, access: writers},
	KindDrop:    {scope: OneCounter, effect: writes, epoch: plainEpoch},
	KindFlush:   {scope: AllCounters, effect: writes},
	KindFloor:   {scope: KeySpace, effect: writes},

	KindRuleSet:      {scope: MatchingCounters, effect: writes, dated: true, epoch: plainEpoch},
	KindRuleDel:      {scope: MatchingCounters, effect: writes, dated: true, epoch: plainEpoch},
	KindTokenAdd:     {scope: CatalogOnly, effect: writes},
	KindTokenDel:     {scope: CatalogOnly, effect: writes},
	KindGeneratorSet: {scope: AllGenerators, effect: writes},
	KindSnowflake:    {scope: OneGenerator, effect: writes, access: tokens, retry: RetrySafe, ids: amount},

	KindGuardUnchanged: {scope: OneCounter, effect: guards, access: tokens},
	KindGuardDeletable: {scope: OneCounter, effect: guards, access: writers},

	KindGet:       {scope: OneCounter, effect: reads, access: tokens},
	KindWatch:     {scope: OneCounter, effect: reads, access: tokens},
	KindInfo:      {scope: OneCounter, effect: reads, access: tokens},
	KindSize:      {scope: KeySpace, effect: reads},
	KindGenerator: {scope: CatalogOnly, effect: reads, access: tokens},
	KindToken:     {scope: CatalogOnly, effect: reads},

	KindScan:          {scope: KeySpace, effect: lists, access: tokensFiltered},
	KindKeys:          {scope: KeySpace, effect: lists, access: tokensFiltered},
	KindRuleList:      {scope: CatalogOnly, effect: lists, access: tokensFiltered},
	KindTokenList:     {scope: CatalogOnly, effect: lists},
	KindGeneratorList: {scope: CatalogOnly, effect: lists},

	KindLease:    {scope: LeaderOnly, effect: writes},
	KindExtend:   {scope: LeaderOnly, effect: writes},
	KindGiveBack: {scope: LeaderOnly, effect: writes},
	KindReserve:  {scope: LeaderOnly, effect: writes},
	KindSweep:    {scope: LeaderOnly, effect: writes},

	KindClock:      {scope: CatalogOnly, effect: reads, timed: true},
	KindClockReset: {scope: WholeStore, effect: writes, retry: RetrySafe, timed: true},
	KindSurvey:     {scope: CatalogOnly, effect: writes, retry: RetrySafe},

	KindScript:  {scope: AsItsCommands, effect: writes, access: writersAnywhere},
	KindEffects: {scope: LeaderOnly, effect: writes},

	KindTokenRevoke: {scope: CatalogOnly, effect: writes},

	KindIncrWithin:    {scope: OneCounter, effect: writes, access: writers, ids: amount},
	KindSetIf:         {scope: OneCounter, effect: writes, access: writers, epoch: assignedEpoch},
	KindGuardSettable: {scope: OneCounter, effect: guards, access: writers},

	KindWorkerLease:   {scope: CatalogOnly, effect: writes, access: tokens, retry: RetrySafe},
	KindWorkerRelease: {scope: CatalogOnly, effect: writes, access: tokens, retry: RetrySafe},

	KindSpec:   {scope: OneCounter, effect: reads, access: tokens},
	KindLedger: {scope: KeySpace, effect: lists, access: tokens},
	KindLookUp: {scope: OneCounter, effect: reads, access: tokens},
	KindVoid:   {scope: OneCounter, effect: writes, access: tokens, retry: RetrySafe},

	KindCurrent: {scope: OneCounter, effect: reads, access: tokens, dated: true},
	KindRanking: {scope: CatalogOnly, effect: lists},

	KindDropAll: {scope: MatchingCounters, effect: writes, since: dataformat.V3, epoch: plainEpoch},

	KindTokenChange: {scope: CatalogOnly, effect: writes, since: dataformat.V3},

	KindConfigure:     {scope: RulesAndGenerators, effect: writes, since: dataformat.V3, dated: true, epoch: plainEpoch},
	KindTryConfigure:  {scope: KeySpace, effect: lists, since: dataformat.V3},
	KindConfiguration: {scope: KeySpace, effect: lists, since: dataformat.V3},
	KindSite:          {scope: CatalogOnly, effect: reads, since: dataformat.V3},

	KindNextWith:      {scope: OneCounter, effect: writes, since: dataformat.V3, access: tokens, retry: RetrySkips, ids: amount, dated: true},
	KindRaiseAt:       {scope: OneCounter, effect: writes, since: dataformat.V3, access: writers, dated: true, epoch: plainEpoch},
	KindLookUpRequest: {scope: OneCounter, effect: reads, since: dataformat.V3, access: tokens},
}
