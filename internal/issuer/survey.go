package issuer

import (
	"context"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const (
	surveyPause = 20 * time.Millisecond
	// maxSurveyTime bounds one pipeline's wait for its own survey and others' work.
	maxSurveyTime = 10 * time.Minute
)

var (
	errCancelled = op.Error("LOADING the node is stopping, or the client has left; the command has not run, and it is safe to retry")
	errSurveyed  = op.Refuse(op.OverLimit, "the keys could not be checked within 10 minutes, and nothing has changed; "+
		"send fewer flushes and rule changes at once, or use a narrower pattern")
)

func isCause(res op.Result) bool {
	_, cause := res.Deferred()
	return cause
}

// route sends operations to the leader, and reports whether they got through. It
// sees a flush or a rule change through its survey, one short request at a time.
func (is *Issuer) route(ctx context.Context, token op.TokenHash, ops []op.Op, results []op.Result) bool {
	deferred, ok := is.send(token, ops, results)
	if !deferred {
		return ok
	}
	for deadline := time.Now().Add(maxSurveyTime); deferred; deferred, ok = is.send(token, ops, results) {
		cause := slices.IndexFunc(results, isCause)
		start := cause
		for start > 0 && ops[start].Has(op.Joined) {
			start--
		}
		if start > 0 {
			deadline = time.Now().Add(maxSurveyTime)
		}
		err := is.survey(ctx, &ops[cause], deadline)
		ops, results = ops[start:], results[start:]
		if err != nil {
			op.Reject(results, err)
			return false
		}
	}
	return ok
}

// survey returns once a deferred operation can be sent again, or an error for the client.
func (is *Issuer) survey(ctx context.Context, deferred *op.Op, deadline time.Time) error {
	for deferred.Kind.Wide() {
		res, err := is.One("", op.Survey(deferred))
		switch {
		case err != nil:
			return err
		case time.Now().After(deadline):
			return errSurveyed
		case res.SurveyStep() == op.SurveyDone:
			return nil
		case ctx.Err() != nil:
			return errCancelled
		case res.SurveyStep() == op.SurveyWaits:
			time.Sleep(surveyPause)
		}
	}
	return nil
}
