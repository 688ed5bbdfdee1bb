package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

// The results that carry nothing but their code.
var (
	success = op.Result{Code: op.OK}
	missing = op.Result{Code: op.Missing}
)

func refusal(cause op.Cause, reason string) op.Result { return op.Failure(op.Refuse(cause, reason)) }

// failed is the result of an error that is no refusal. The text starts with a Redis error code.
func failed(text string) op.Result { return op.Failure(op.Error(text)) }
