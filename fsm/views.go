package fsm

import (
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

// This file alone says what a Result's N, M and K mean. Each view reads the
// result of the kinds that name it, and its Result method makes one. None allocates.

// Value is the counter's value after an OpIncr, OpIncrWithin, OpRaise or OpCurrent, or the floor after an OpFloor.
func (r *Result) Value() int64 { return r.N }

// Version is what an OpWatch found. It changes whenever the key does.
func (r *Result) Version() int64 { return r.N }

// Cursor is where the next OpScan goes on, or 0 at the end.
func (r *Result) Cursor() int64 { return r.N }

func number(n int64) Result { return Result{Code: OK, N: n} }

func pageResult(keys []string, cursor int64) Result {
	res := stringsResult(keys)
	res.N = cursor
	return res
}

// Changed reports whether the operation found something to do.
func (r *Result) Changed() bool { return r.N != 0 }

// ChangedResult makes the result that Changed reads.
func ChangedResult(changed bool) Result { return number(flag(changed)) }

// Epoch is the store's after an operation of a kind, or 0 if that kind does not say.
func (r *Result) Epoch(kind Kind) int64 {
	if epoch := operations[kind].epoch; epoch != nil {
		return epoch(*r)
	}
	return 0
}

func plainEpoch(r Result) int64 { return r.K }

func (r Result) withEpoch(epoch int64) Result {
	r.K = epoch
	return r
}

// Deferred reports whether the operation has not run, since its block or an earlier
// one of its request must wait. If the one that is the cause is Wide, send a SurveyOp
// for it until that is done. Then send them all again.
func (r *Result) Deferred() (waits, cause bool) {
	waits = r.Cause() == deferred
	return waits, waits && r.N != 0
}

// Defer answers the operations of a request from some block on, because of the first.
func Defer(results []Result) {
	for i := range results {
		results[i] = deferral(i == 0)
	}
}

func deferral(cause bool) Result {
	return Result{Code: Rejected, N: flag(cause), Text: deferredText}.causedBy(deferred)
}

// Cause says why an operation has failed, if that is known.
func (r *Result) Cause() Cause {
	if r.Code < Failed || uint64(r.M) >= uint64(Causes) { // a later release may know more
		return noCause
	}
	return Cause(r.M)
}

func (r Result) causedBy(cause Cause) Result {
	r.M = int64(cause)
	return r
}

// PastEnd reports whether a request for IDs has failed because too few are left.
func (r *Result) PastEnd() bool { return r.Cause() == Exhausted || r.Cause() == overflowed }

// A SurveyStep says what follows an OpSurvey.
type SurveyStep int64

// The steps.
const (
	// SurveyDone means that the deferred operation can be sent again.
	SurveyDone SurveyStep = iota
	// SurveyGoesOn asks for the next OpSurvey at once, and SurveyWaits after a pause.
	SurveyGoesOn
	SurveyWaits
)

// SurveyStep reads the result of an OpSurvey.
func (r *Result) SurveyStep() SurveyStep { return SurveyStep(r.N) }

func (v SurveyStep) result() Result { return number(int64(v)) }

// A ScriptReply is the end of a script.
type ScriptReply struct {
	// Reply is in RESP.
	Reply string
	// Counters and Snowflakes count the IDs that it has taken.
	Counters, Snowflakes int64
	forNodes             string
}

// ScriptReply reads the result of an OpScript.
func (r *Result) ScriptReply() ScriptReply { return ScriptReply{r.Text[:r.N], r.M, r.K, r.Text[r.N:]} }

func (v ScriptReply) result() Result {
	return Result{Code: OK, N: int64(len(v.Reply)), M: v.Counters, K: v.Snowflakes, Text: v.Reply + v.forNodes}
}

// ForNodes returns those of the script's operations that may bear on a node's own ranges.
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
	// Text is Last in the rule's FORMAT, for an OpNext.
	Text string
	// Local means that the key is in local mode.
	Local bool
	// Spec, if set, stands in for Text. It says how the front end makes that.
	Spec string
}

// Issue reads the result of an OpIncr or OpNext.
func (r *Result) Issue() Issue {
	if r.M < 0 {
		return Issue{Last: r.N, Step: -r.M, Local: r.Code == OKLocal, Spec: r.Text}
	}
	return Issue{Last: r.N, Step: r.M, Text: r.Text, Local: r.Code == OKLocal}
}

// Result is the inverse of Result.Issue.
func (v Issue) Result() Result {
	code := OK
	if v.Local {
		code = OKLocal
	}
	if v.Spec != "" {
		return Result{Code: code, N: v.Last, M: -v.Step, Text: v.Spec}
	}
	return Result{Code: code, N: v.Last, M: v.Step, Text: v.Text}
}

// SetIssue makes r the result of an Issue with no Text that is not Local. It is for
// the cache: copying a Result that was just built stalls the CPU on every ID.
func (r *Result) SetIssue(last, step int64) { *r = Result{Code: OK, N: last, M: step} }

// Applied is how many IDs an OpIncrWithin has taken or, if negative, by how many
// it has lowered the counter. Unless it is positive, the Value is nobody's ID.
func (r *Result) Applied() int64 { return r.K }

// WithApplied makes the result of an OpIncrWithin from that of an OpIncr.
func (r Result) WithApplied(n int64) Result {
	r.K = n
	return r
}

// A Loan is a range of IDs that is never given back.
type Loan struct{ First, Last, Step int64 }

// Loan reads the result of an OpRange.
func (r *Result) Loan() Loan { return Loan{r.K, r.N, r.M} }

// Count is the number of IDs.
func (v Loan) Count() int64 { return int64(uint64(v.Last-v.First)/uint64(v.Step)) + 1 }

func (v Loan) result(info string) Result {
	return Result{Code: OK, N: v.Last, M: v.Step, K: v.First, Text: info}
}

// An Assignment is what an OpSet found and did.
type Assignment struct {
	Old int64
	// Existed means that there was an Old, and Done that the conditions held.
	Existed, Done bool
	epoch         int64
}

// Assignment reads the result of an OpSet.
func (r *Result) Assignment() Assignment { return Assignment{r.N, r.M == 1, r.K&1 == 1, r.K >> 1} }

func assignedEpoch(r Result) int64 { return r.Assignment().epoch }

// Result is the inverse of Result.Assignment.
func (v Assignment) Result() Result {
	return Result{Code: OK, N: v.Old, M: flag(v.Existed), K: v.epoch<<1 | flag(v.Done)}
}

// A Reading is a counter at one moment.
type Reading struct {
	Value int64
	// DeadlineMs is 0 for none. NowMs is the leader's time.
	DeadlineMs, NowMs int64
}

// Reading reads the result of an OpGet that found its key.
func (r *Result) Reading() Reading { return Reading{r.N, r.M, r.K} }

// Result is the inverse of Result.Reading.
func (v Reading) Result() Result { return Result{Code: OK, N: v.Value, M: v.DeadlineMs, K: v.NowMs} }

// A Usage is what the leader adds to the store's account of a counter.
type Usage struct {
	// Value is the last ID issued, and RangeSize the size of the latest range lease, or 0.
	Value, RangeSize int64
	// Rate is in IDs per second: to a thousandth, or below 1 to a millionth.
	Rate float64
}

// A rate below 1 is encoded as a negative number of millionths.
const rateScale, fineRateScale = 1000, -1_000_000

// Usage reads the result of an OpInfo that found its key.
func (r *Result) Usage() Usage {
	if r.K < 0 {
		return Usage{r.N, r.M, float64(r.K) / fineRateScale}
	}
	return Usage{r.N, r.M, float64(r.K) / rateScale}
}

// Result is the inverse of Result.Usage. It keeps the store's account as its Text.
func (v Usage) Result(info string) Result {
	scaled := min(v.Rate*rateScale, 1<<62)
	if v.Rate < 1 {
		scaled = v.Rate * fineRateScale
	}
	return Result{Code: OK, N: v.Value, M: v.RangeSize, K: int64(scaled), Text: info}
}

// A Size describes the whole store.
type Size struct {
	Keys, Floor int64
	// Applied is the index of the last entry that it reflects.
	Applied uint64
}

// Size reads the result of an OpSize.
func (r *Result) Size() Size { return Size{r.N, r.M, uint64(r.K)} }

func (v Size) result() Result { return Result{Code: OK, N: v.Keys, M: v.Floor, K: int64(v.Applied)} }

// A StoreTime is the time by which keys expire and serials are dated.
type StoreTime struct {
	UnixMs int64
	// LeadMs is how far that is ahead of the majority's time.
	LeadMs int64
}

// StoreTime reads the result of an OpClock, or what an OpClockReset found.
func (r *Result) StoreTime() StoreTime { return StoreTime{r.N, r.M} }

func (v StoreTime) result() Result { return Result{Code: OK, N: v.UnixMs, M: v.LeadMs} }

// Flakes are consecutive positions of a generator.
type Flakes struct {
	Last int64
	// Settings is for DecodeSettings.
	Settings string
}

// Flakes reads the result of an OpSnowflake.
func (r *Result) Flakes() Flakes { return Flakes{r.N, r.Text} }

// Result is the inverse of Result.Flakes.
func (v Flakes) Result() Result { return Result{Code: OK, N: v.Last, Text: v.Settings} }

// SetFlakes is to Flakes.Result what SetIssue is to Issue.Result.
func (r *Result) SetFlakes(last int64, settings string) {
	*r = Result{Code: OK, N: last, Text: settings}
}

// A Window is a worker lease: the times from FromMs up to, but not including, UntilMs.
type Window struct {
	FromMs, UntilMs int64
	// Settings has the leased worker.
	Settings snowflake.Generator
}

// Window reads the result of an OpWorkerLease.
func (r *Result) Window() Window { return Window{r.N, r.M, DecodeSettings(r.Text)} }

func (v Window) result() Result {
	return Result{Code: OK, N: v.FromMs, M: v.UntilMs, Text: string(EncodeSettings(v.Settings))}
}

// A Grant is a new range lease on a counter. It is zero if none was granted.
type Grant struct {
	// Count is the number of IDs, which follow the counter's value.
	Count int64
	// StoredDeadlineMs may be later than the exact one, with the flag Sliding.
	StoredDeadlineMs int64
	// Index is that of the entry. It names the range lease from now on.
	Index int64
}

// Grant reads the result of an OpLease.
func (r *Result) Grant() Grant { return Grant{r.N, r.M, r.K} }

func (v Grant) result(info string) Result {
	return Result{Code: OK, N: v.Count, M: v.StoredDeadlineMs, K: v.Index, Text: info}
}

// An Extension is the IDs added to a range lease.
type Extension struct{ First, Count int64 }

// Extension reads the result of an OpExtend.
func (r *Result) Extension() Extension { return Extension{r.M, r.N} }

func (v Extension) result() Result { return Result{Code: OK, N: v.Count, M: v.First} }

// A Reservation is a generator's range lease: the positions above Served, up to and including Bound.
type Reservation struct{ Served, Bound, GrantIndex int64 }

// Reservation reads the result of an OpReserve.
func (r *Result) Reservation() Reservation { return Reservation{r.N, r.M, r.K} }

func (v Reservation) result() Result {
	return Result{Code: OK, N: v.Served, M: v.Bound, K: v.GrantIndex}
}
