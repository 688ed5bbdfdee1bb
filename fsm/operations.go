package fsm

// A Kind names an operation. The numbers are part of the log format.
type Kind uint8

// The operations. Each comment names the constructor, if the operation has more
// than a Key, and after the arrow the view that reads its result.
const (
	OpIncr    Kind = 1  // IncrOp → Issue
	OpNext    Kind = 2  // Key, or NextOnceOp → Issue
	OpRange   Kind = 3  // RangeOp → Loan, and Text for DecodeInfo
	OpRaise   Kind = 4  // RaiseOp → Value, Epoch
	OpSet     Kind = 5  // SetOp → Assignment, Epoch
	OpExpire  Kind = 6  // Key and WithDeadline → Changed
	OpPersist Kind = 7  // Key → Changed
	OpDel     Kind = 8  // Key → Changed
	OpDrop    Kind = 9  // Key → Changed, Epoch
	OpFlush   Kind = 10 // deletes every counter
	OpFloor   Kind = 11 // FloorOp → Value

	OpRuleSet      Kind = 12 // RuleSetOp, and the flag Cascade → Epoch, and Text for DecodeRules: some with {mi} in a zone
	OpRuleDel      Kind = 13 // Key is a pattern → Changed, Epoch
	OpTokenAdd     Kind = 14 // TokenAddOp, and WithTokenSettings
	OpTokenDel     Kind = 15 // Key is a TokenHash → Changed
	OpGeneratorSet Kind = 16 // GeneratorSetOp, and WithPool
	OpSnowflake    Kind = 17 // SnowflakeOp → Flakes

	// A guard that fails gives its result to the operations that it is Covering, which do not run.
	OpGuardUnchanged Kind = 18 // GuardUnchangedOp
	OpGuardDeletable Kind = 19 // Key

	OpGet       Kind = 20 // Key → Reading
	OpWatch     Kind = 21 // Key → Version
	OpInfo      Kind = 22 // Key, or ReportOp → Usage, and Text for DecodeInfo
	OpSize      Kind = 23 // → Size
	OpGenerator Kind = 24 // Key is a name → Text for DecodeSettings
	OpToken     Kind = 25 // Key is a TokenHash → Text for DecodeReach

	// Listings never enter the log, and must be alone in their request.
	OpScan          Kind = 26 // ScanOp → Cursor, and Text for DecodeStrings
	OpKeys          Kind = 27 // KeysOp → Text for DecodeStrings
	OpRuleList      Kind = 28 // → Text for DecodeRules
	OpTokenList     Kind = 29 // → Text for DecodeTokens
	OpGeneratorList Kind = 30 // → Text for DecodeGenerators

	// The leader's own operations.
	OpLease    Kind = 31 // LeaseOp → Grant, and Text for DecodeInfo, as of before it
	OpExtend   Kind = 32 // ExtendOp → Extension
	OpGiveBack Kind = 33 // GiveBackOp or GiveBackPositionsOp
	OpReserve  Kind = 34 // ReserveOp → Reservation
	OpSweep    Kind = 35 // SweepOp → Changed if there may be more to do

	OpClock      Kind = 36 // → StoreTime
	OpClockReset Kind = 37 // → StoreTime; it must be alone in its request
	OpSurvey     Kind = 38 // SurveyOp → SurveyStep

	OpScript  Kind = 39 // ScriptOp → ScriptReply; it never enters the log
	OpEffects Kind = 40 // Effects.Op → ScriptReply

	OpTokenRevoke Kind = 41 // TokenRevokeOp → Changed

	OpIncrWithin    Kind = 42 // IncrWithinOp → Value, Applied
	OpSetIf         Kind = 43 // SetOp and Comparing → Assignment, Epoch
	OpGuardSettable Kind = 44 // GuardSettableOp; Missing if its conditions do not hold

	OpWorkerLease   Kind = 45 // WorkerLeaseOp → Window
	OpWorkerRelease Kind = 46 // WorkerReleaseOp → Changed

	OpSpec   Kind = 47 // Key → Text, which says how its IDs are written, as an Issue's Spec does
	OpLedger Kind = 48 // LedgerOp → Text for DecodeLedger; a listing
	OpLookUp Kind = 49 // LookUpOp → Text for DecodeLedger, or Missing
	OpVoid   Kind = 50 // VoidOp → Changed

	OpCurrent Kind = 51 // Key → Value
	OpRanking Kind = 52 // → Ranking; a listing
)

// operations describes each kind once. Dispatch, tokens, retries, the leader's
// give-backs and the format gate all read it. A row is never changed once its
// format is released, since logs replay through it.
var operations = [256]operation{
	OpIncr:    {since: Format1, scope: OneCounter, effect: writes, access: tokensIfIssuing, retry: RetrySkips, ids: amount, apply: onCounter((*txn).incr)},
	OpNext:    {since: Format1, scope: OneCounter, effect: writes, access: tokens, retry: RetrySkips, ids: one, dated: true, apply: onCounter((*txn).next)},
	OpRange:   {since: Format1, scope: OneCounter, effect: writes, access: tokens, retry: RetrySkips, ids: amount, apply: onCounter((*txn).lend)},
	OpRaise:   {since: Format1, scope: OneCounter, effect: writes, access: writers, dated: true, epoch: plainEpoch, apply: onCounter((*txn).raise)},
	OpSet:     {since: Format1, scope: OneCounter, effect: writes, access: writers, epoch: assignedEpoch, apply: onCounter((*txn).set)},
	OpExpire:  {since: Format1, scope: OneCounter, effect: writes, access: writers, apply: onCounter((*txn).expire)},
	OpPersist: {since: Format1, scope: OneCounter, effect: writes, access: writers, apply: onCounter((*txn).persist)},
	OpDel:     {since: Format1, scope: OneCounter, effect: writes, access: writers, apply: onCounter((*txn).del)},
	OpDrop:    {since: Format1, scope: OneCounter, effect: writes, epoch: plainEpoch, apply: onCounter((*txn).drop)},
	OpFlush:   {since: Format1, scope: AllCounters, effect: writes, apply: (*txn).flush},
	OpFloor:   {since: Format1, scope: KeySpace, effect: writes, apply: (*txn).setFloor},

	OpRuleSet:      {since: Format1, scope: MatchingCounters, effect: writes, dated: true, epoch: plainEpoch, needs: patchNeeds, apply: (*txn).setRule},
	OpRuleDel:      {since: Format1, scope: MatchingCounters, effect: writes, dated: true, epoch: plainEpoch, apply: (*txn).deleteRule},
	OpTokenAdd:     {since: Format1, scope: CatalogOnly, effect: writes, needs: tokenNeeds, apply: (*txn).addToken},
	OpTokenDel:     {since: Format1, scope: CatalogOnly, effect: writes, apply: (*txn).deleteToken},
	OpGeneratorSet: {since: Format1, scope: AllGenerators, effect: writes, needs: poolNeeds, apply: (*txn).setGenerator},
	OpSnowflake:    {since: Format1, scope: OneGenerator, effect: writes, access: tokens, retry: RetrySafe, ids: amount, apply: (*txn).snowflake},

	OpGuardUnchanged: {since: Format1, scope: OneCounter, effect: guards, access: tokens, apply: onCounter((*txn).guardUnchanged)},
	OpGuardDeletable: {since: Format1, scope: OneCounter, effect: guards, access: writers, apply: onCounter((*txn).guardDeletable)},

	OpGet:       {since: Format1, scope: OneCounter, effect: reads, access: tokens, apply: onCounter((*txn).get)},
	OpWatch:     {since: Format1, scope: OneCounter, effect: reads, access: tokens, apply: onCounter((*txn).watch)},
	OpInfo:      {since: Format1, scope: OneCounter, effect: reads, access: tokens, apply: onCounter((*txn).describe)},
	OpSize:      {since: Format1, scope: KeySpace, effect: reads, apply: (*txn).size},
	OpGenerator: {since: Format1, scope: CatalogOnly, effect: reads, access: tokens, apply: (*txn).generator},
	OpToken:     {since: Format1, scope: CatalogOnly, effect: reads, apply: (*txn).token},

	OpScan:          {since: Format1, scope: KeySpace, effect: lists, apply: (*txn).scan},
	OpKeys:          {since: Format1, scope: KeySpace, effect: lists, apply: (*txn).keys},
	OpRuleList:      {since: Format1, scope: CatalogOnly, effect: lists, apply: (*txn).listRules},
	OpTokenList:     {since: Format1, scope: CatalogOnly, effect: lists, apply: (*txn).listTokens},
	OpGeneratorList: {since: Format1, scope: CatalogOnly, effect: lists, apply: (*txn).listGenerators},

	OpLease:    {since: Format1, scope: LeaderOnly, effect: writes, apply: (*txn).lease},
	OpExtend:   {since: Format1, scope: LeaderOnly, effect: writes, apply: (*txn).extend},
	OpGiveBack: {since: Format1, scope: LeaderOnly, effect: writes, apply: (*txn).giveBack},
	OpReserve:  {since: Format1, scope: LeaderOnly, effect: writes, apply: (*txn).reserve},
	OpSweep:    {since: Format1, scope: LeaderOnly, effect: writes, apply: (*txn).sweep},

	OpClock:      {since: Format2, scope: CatalogOnly, effect: reads, timed: true, apply: (*txn).clock},
	OpClockReset: {since: Format2, scope: WholeStore, effect: writes, retry: RetrySafe, timed: true, apply: (*txn).resetClock},
	OpSurvey:     {since: Format2, scope: CatalogOnly, effect: writes, retry: RetrySafe, needs: surveyNeeds, apply: (*txn).advanceSurvey},

	OpScript:  {since: Format2, scope: AsItsCommands, effect: writes, access: writersAnywhere, apply: (*txn).refuseScript},
	OpEffects: {since: Format2, scope: LeaderOnly, effect: writes}, // effects.go has the rest

	OpTokenRevoke: {since: Format2, scope: CatalogOnly, effect: writes, apply: (*txn).revokeToken},

	OpIncrWithin:    {since: Format2, scope: OneCounter, effect: writes, access: writers, ids: amount, apply: onCounter((*txn).incrWithin)},
	OpSetIf:         {since: Format2, scope: OneCounter, effect: writes, access: writers, epoch: assignedEpoch, apply: onCounter((*txn).set)},
	OpGuardSettable: {since: Format2, scope: OneCounter, effect: guards, access: writers, apply: onCounter((*txn).guardSettable)},

	OpWorkerLease:   {since: Format2, scope: CatalogOnly, effect: writes, access: tokens, retry: RetrySafe, apply: (*txn).leaseWorker},
	OpWorkerRelease: {since: Format2, scope: CatalogOnly, effect: writes, access: tokens, retry: RetrySafe, apply: (*txn).releaseWorker},

	OpSpec:   {since: Format2, scope: OneCounter, effect: reads, access: tokens, apply: onCounter((*txn).spec)},
	OpLedger: {since: Format2, scope: KeySpace, effect: lists, access: tokens, apply: (*txn).listLedger},
	OpLookUp: {since: Format2, scope: OneCounter, effect: reads, access: tokens, apply: onCounter((*txn).lookUp)},
	OpVoid:   {since: Format2, scope: OneCounter, effect: writes, access: writers, retry: RetrySafe, apply: onCounter((*txn).void)},

	OpCurrent: {since: Format2, scope: OneCounter, effect: reads, access: tokens, dated: true, apply: onCounter((*txn).current)},
	OpRanking: {since: Format2, scope: CatalogOnly, effect: lists, apply: (*txn).rank},
}
