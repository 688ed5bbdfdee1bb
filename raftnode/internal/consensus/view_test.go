package consensus

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
)

type serviceOfTerm uint64

func (s serviceOfTerm) Term() uint64             { return uint64(s) }
func (serviceOfTerm) Stalled() bool              { return false }
func (serviceOfTerm) Submit(*pipeline.Call) bool { return true }

func TestARequestWaitsOnlyForTheServiceOfItsOwnTerm(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*Views)
		want Service
	}{
		"it begins":           {func(vs *Views) { vs.SetService(serviceOfTerm(5)) }, serviceOfTerm(5)},
		"another term's does": {func(vs *Views) { vs.SetService(serviceOfTerm(4)) }, nil},
		"another node leads":  {func(vs *Views) { vs.SetLeader("other", 5) }, nil},
		"the term ends":       {func(vs *Views) { vs.SetLeader("self", 6) }, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			vs, began := NewViews(), time.Now()
			vs.SetLeader("self", 5)
			time.AfterFunc(time.Hour, func() { c.then(vs) })
			if got := vs.AwaitService(t.Context(), "self", 5); got != c.want || time.Since(began) != time.Hour {
				t.Errorf("%s: got %v after %v", name, got, time.Since(began))
			}
		})
	}
}
