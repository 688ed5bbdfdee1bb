package op

import (
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// This file says what a Result's n, m and k mean. Each view reads the result of the kinds that name it in kinds.go, and
// the view's Result method makes such a result.

// Value is the counter's value after a KindIncr, KindIncrWithin, KindRaise or KindCurrent, or the floor after a KindFloor.
func (r *Result) Value() int64 { return r.n }

// Version is the key's version as a KindWatch found it. Every change to the key changes the version.
func (r *Result) Version() int64 { return r.n }

// Cursor is where the next KindScan goes on, or 0 at the end.
func (r *Result) Cursor() int64 { return r.n }

// Number makes the result that Value or Version reads.
func Number(n int64) Result { return Result{Code: OK, n: n} }

// Page makes the result of a KindScan or, with a cursor of 0, of a KindKeys.
func Page(keys []string, cursor int64) Result {
	return Result{Code: OK, n: cursor, Text: string(codec.AppendStrings(nil, keys))}
}

// Changed reports whether the operation found something to do.
func (r *Result) Changed() bool { return r.n != 0 }

// ChangedResult makes the result that Changed reads.
func ChangedResult(changed bool) Result { return Number(codec.Bit(changed)) }

// Epoch is the store's epoch after an operation, or 0 if results of that kind carry none.
func (r *Result) Epoch(kind Kind) int64 {
	if epoch := operations[kind].epoch; epoch != nil {
		return epoch(*r)
	}
	return 0
}

func plainEpoch(r Result) int64 { return r.k }

// WithEpoch adds the store's epoch to a result. An Assignment has a field for the epoch instead.
func (r Result) WithEpoch(epoch int64) Result {
	r.k = epoch
	return r
}

// A SurveyStep says what follows a KindSurvey.
type SurveyStep int64

// The steps.
const (
	// SurveyDone means that the deferred operation can run.
	SurveyDone SurveyStep = iota
	// SurveyGoesOn asks for the next KindSurvey at once, and SurveyWaits after a pause.
	SurveyGoesOn
	SurveyWaits
)

// SurveyStep reads the result of a KindSurvey.
func (r *Result) SurveyStep() SurveyStep { return SurveyStep(r.n) }

// Result is the inverse of Result.SurveyStep.
func (v SurveyStep) Result() Result { return Number(int64(v)) }

// A ScriptReply is the outcome of a script.
type ScriptReply struct {
	// Reply is in RESP.
	Reply string
	// Counters and Snowflakes count the IDs that the script took.
	Counters, Snowflakes int64
	forNodes             string
}

// ScriptReply reads the result of a KindScript.
func (r *Result) ScriptReply() ScriptReply { return ScriptReply{r.Text[:r.n], r.m, r.k, r.Text[r.n:]} }

func (v ScriptReply) result() Result {
	return Result{Code: OK, n: int64(len(v.Reply)), m: v.Counters, k: v.Snowflakes, Text: v.Reply + v.forNodes}
}

// ForNodes returns the script's operations that may affect a node's own ranges, with their results.
func (v ScriptReply) ForNodes() ([]Op, []Result) {
	if v.forNodes == "" {
		return nil, nil
	}
	r := codec.NewReader([]byte(v.forNodes))
	ops := ReadOps(r, nil)
	results := make([]Result, len(ops))
	ReadResults(r, results)
	return ops, results
}

// An Issue is one or more IDs of a counter.
type Issue struct {
	// Last is the highest, and Step the distance between them.
	Last, Step int64
	// Text is Last in the rule's FORMAT, for a KindNext.
	Text string
	// Local means that the key is in local mode.
	Local bool
	// Spec, if set, replaces Text. The front end then renders the texts from this encoded serial.Spec, with the
	// date of Stamp. An Issue of several IDs in a FORMAT always has a Spec.
	Spec  string
	Stamp serial.Stamp
}

// Issue reads the result of a KindIncr, KindNext or KindNextWith.
func (r *Result) Issue() Issue {
	if r.m < 0 {
		return Issue{Last: r.n, Step: -r.m, Local: r.Code == OKLocal, Spec: r.Text, Stamp: serial.Stamp(r.k)}
	}
	return Issue{Last: r.n, Step: r.m, Text: r.Text, Local: r.Code == OKLocal}
}

// Result is the inverse of Result.Issue.
func (v Issue) Result() Result {
	code := OK
	if v.Local {
		code = OKLocal
	}
	if v.Spec != "" {
		return Result{Code: code, n: v.Last, m: -v.Step, k: int64(v.Stamp), Text: v.Spec}
	}
	return Result{Code: code, n: v.Last, m: v.Step, Text: v.Text}
}

// SetIssue is Issue.Result in place, for an Issue with no Text that is not Local. The cache uses it on the hot path,
// where copying a Result that was just built would stall the CPU on every ID.
func (r *Result) SetIssue(last, step int64) { *r = Result{Code: OK, n: last, m: step} }

// Applied is how many IDs a KindIncrWithin took or, if negative, by how many steps it lowered the counter. The result's
// Value is an issued ID only if Applied is positive.
func (r *Result) Applied() int64 { return r.k }

// WithApplied turns the result of a KindIncr into the result of a KindIncrWithin.
func (r Result) WithApplied(n int64) Result {
	r.k = n
	return r
}

// A Loan is a range of IDs that is never given back.
type Loan struct{ First, Last, Step int64 }

// Loan reads the result of a KindRange.
func (r *Result) Loan() Loan { return Loan{r.k, r.n, r.m} }

// Count is the number of IDs.
func (v Loan) Count() int64 { return int64(uint64(v.Last-v.First)/uint64(v.Step)) + 1 }

// Result is the inverse of Result.Loan. info is the counter's encoded fsm.Info.
func (v Loan) Result(info string) Result {
	return Result{Code: OK, n: v.Last, m: v.Step, k: v.First, Text: info}
}

// An Assignment is what a KindSet found and did.
type Assignment struct {
	Old int64
	// Existed means that the key existed with the value Old. Done means that the conditions held.
	Existed, Done bool
	Epoch         int64
}

// Assignment reads the result of a KindSet.
func (r *Result) Assignment() Assignment { return Assignment{r.n, r.m == 1, r.k&1 == 1, r.k >> 1} }

func assignedEpoch(r Result) int64 { return r.Assignment().Epoch }

// Result is the inverse of Result.Assignment.
func (v Assignment) Result() Result {
	return Result{Code: OK, n: v.Old, m: codec.Bit(v.Existed), k: v.Epoch<<1 | codec.Bit(v.Done)}
}

// A Reading is a counter at one moment.
type Reading struct {
	Value int64
	// DeadlineMs is 0 for none. NowMs is the leader's time.
	DeadlineMs, NowMs int64
}

// Reading reads the result of a KindGet that found its key.
func (r *Result) Reading() Reading { return Reading{r.n, r.m, r.k} }

// Result is the inverse of Result.Reading.
func (v Reading) Result() Result { return Result{Code: OK, n: v.Value, m: v.DeadlineMs, k: v.NowMs} }

// A Usage is what the leader's cache adds to the store's description of a counter.
type Usage struct {
	// Value is the counter's exact value, and RangeSize the size of the latest range lease, or 0.
	Value, RangeSize int64
	// Rate is in IDs per second: to a thousandth, or below 1 to a millionth.
	Rate float64
}

// A rate below 1 is encoded as a negative number of millionths.
const rateScale, fineRateScale = 1000, -1_000_000

// Usage reads the result of a KindInfo that found its key.
func (r *Result) Usage() Usage {
	if r.k < 0 {
		return Usage{r.n, r.m, float64(r.k) / fineRateScale}
	}
	return Usage{r.n, r.m, float64(r.k) / rateScale}
}

// Result is the inverse of Result.Usage. info is the counter's encoded fsm.Info.
func (v Usage) Result(info string) Result {
	scaled := min(v.Rate*rateScale, 1<<62)
	if v.Rate < 1 {
		scaled = v.Rate * fineRateScale
	}
	return Result{Code: OK, n: v.Value, m: v.RangeSize, k: int64(scaled), Text: info}
}

// A Size describes the whole store.
type Size struct {
	Keys, Floor int64
	// Applied is the index of the last log entry that the store reflects.
	Applied uint64
}

// Size reads the result of a KindSize.
func (r *Result) Size() Size { return Size{r.n, r.m, uint64(r.k)} }

// Result is the inverse of Result.Size.
func (v Size) Result() Result { return Result{Code: OK, n: v.Keys, m: v.Floor, k: int64(v.Applied)} }

// A StoreTime is the time by which keys expire and serials are dated.
type StoreTime struct {
	UnixMs int64
	// LeadMs is how far UnixMs is ahead of the majority's time.
	LeadMs int64
}

// StoreTime reads the result of a KindClock, or the time before a KindClockReset.
func (r *Result) StoreTime() StoreTime { return StoreTime{r.n, r.m} }

// Result is the inverse of Result.StoreTime.
func (v StoreTime) Result() Result { return Result{Code: OK, n: v.UnixMs, m: v.LeadMs} }

// Flakes are consecutive positions of a generator.
type Flakes struct {
	Last int64
	// Settings is for DecodeSettings.
	Settings string
}

// Flakes reads the result of a KindSnowflake.
func (r *Result) Flakes() Flakes { return Flakes{r.n, r.Text} }

// Result is the inverse of Result.Flakes.
func (v Flakes) Result() Result { return Result{Code: OK, n: v.Last, Text: v.Settings} }

// SetFlakes is to Flakes.Result what SetIssue is to Issue.Result.
func (r *Result) SetFlakes(last int64, settings string) {
	*r = Result{Code: OK, n: last, Text: settings}
}

// A Grant is a new range lease on a counter. It is zero if none was granted.
type Grant struct {
	// Count is the number of IDs, which follow the counter's value.
	Count int64
	// StoredDeadlineMs is the deadline in the store. With the flag Sliding, it may be later than the exact deadline.
	StoredDeadlineMs int64
	// Index is the log index of the granting entry, and names the range lease from now on.
	Index int64
}

// Grant reads the result of a KindLease.
func (r *Result) Grant() Grant { return Grant{r.n, r.m, r.k} }

// Result is the inverse of Result.Grant. info is the counter's encoded fsm.Info.
func (v Grant) Result(info string) Result {
	return Result{Code: OK, n: v.Count, m: v.StoredDeadlineMs, k: v.Index, Text: info}
}

// An Extension is the IDs added to a range lease.
type Extension struct{ First, Count int64 }

// Extension reads the result of a KindExtend.
func (r *Result) Extension() Extension { return Extension{r.m, r.n} }

// Result is the inverse of Result.Extension.
func (v Extension) Result() Result { return Result{Code: OK, n: v.Count, m: v.First} }

// A Reservation is a generator's range lease: the positions above Served, up to and including Bound.
type Reservation struct{ Served, Bound, GrantIndex int64 }

// Reservation reads the result of a KindReserve.
func (r *Result) Reservation() Reservation { return Reservation{r.n, r.m, r.k} }

// Result is the inverse of Result.Reservation.
func (v Reservation) Result() Result {
	return Result{Code: OK, n: v.Served, m: v.Bound, k: v.GrantIndex}
}

// A Ranking names the counters that an operator should look at. Only the leader knows them.
type Ranking struct {
	// Busiest have the highest rates. Nearest will run out soonest, or have run out.
	Busiest, Nearest []string
	// Held has some of the counters that wait for a raise.
	Held []string
	Gap  RankingGap
}

// A RankingGap says why a Ranking may lack counters. The higher gap is the graver.
type RankingGap int64

// The gaps.
const (
	NoGap RankingGap = iota
	// UnmeasuredRates lasts a few seconds, after a change of the leader or of many keys in use.
	UnmeasuredRates
	// UnreadCounters lasts while the leader reads its store, after a change of the leader or of a rule.
	UnreadCounters
)

// Ranking reads the result of a KindRanking.
func (r *Result) Ranking() Ranking {
	in := codec.NewReader([]byte(r.Text))
	return Ranking{in.Strings(), in.Strings(), in.Strings(), RankingGap(r.n)}
}

// Result is the inverse of Result.Ranking.
func (v Ranking) Result() Result {
	lists := codec.AppendStrings(codec.AppendStrings(codec.AppendStrings(nil, v.Busiest), v.Nearest), v.Held)
	return Result{Code: OK, n: int64(v.Gap), Text: string(lists)}
}
