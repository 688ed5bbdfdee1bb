package issuer

import (
	"context"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
)

// maxChangeTime bounds a pipeline's wait for one long change, including the changes ahead of it.
const maxChangeTime = 10 * time.Minute

// surveyPause is the pause between two steps of a survey that waits for other work.
const surveyPause = 20 * time.Millisecond

var (
	errCancelled  = op.Error("LOADING the node is stopping, or the client has left; the command has not run, and it is safe to retry")
	errSlowChange = op.Refuse(op.OverLimit, "the keys could not be checked within 10 minutes, and nothing has changed; "+
		"send fewer flushes and rule changes at once, or use a narrower pattern")
)

// route sends operations to the leader, and reports whether they got through. The leader
// defers the rest of a pipeline that must wait, as for a long change. route then sends the
// rest again until it has run. ctx cancels only the wait for a flush or a rule change.
func (is *Issuer) route(ctx context.Context, token op.TokenHash, ops []op.Op, results []op.Result) bool {
	var since time.Time
	for {
		deferred, ok := is.send(token, ops, results)
		if !deferred {
			return ok
		}
		start := pipeline.FirstDeferred(results)
		if start > 0 || since.IsZero() {
			since = time.Now()
		}
		ops, results = ops[start:], results[start:]
		switch {
		case !slices.ContainsFunc(ops, func(o op.Op) bool { return o.Kind.Wide() }):
		case ctx.Err() != nil:
			op.Reject(results, errCancelled)
			return false
		case time.Since(since) > maxChangeTime:
			op.Reject(results, errSlowChange)
			return false
		case is.node.Store().State().Format < dataformat.V3:
			is.stepSurvey(ctx, &ops[slices.IndexFunc(results, isCause)], since)
		}
	}
}

// stepSurvey sends the steps of a deferred operation's survey until it is done. During an upgrade the leader may run the
// release of data format 2, which takes a step only when told to.
func (is *Issuer) stepSurvey(ctx context.Context, deferred *op.Op, since time.Time) {
	for deferred.Kind.Wide() && ctx.Err() == nil && time.Since(since) <= maxChangeTime {
		switch res, err := is.One("", op.Survey(deferred)); {
		case err != nil, res.SurveyStep() == op.SurveyDone: // the next send meets any error too
			return
		case res.SurveyStep() == op.SurveyWaits:
			time.Sleep(surveyPause)
		}
	}
}

// isCause reports whether a result is that of the operation for which others were deferred.
func isCause(res op.Result) bool {
	_, cause := res.Deferred()
	return cause
}
