package issuer

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func TestADescriptionCountsWhatIsLeftInThePresentPeriod(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k", "FORMAT", "{yyyy}{mm}{dd}{hh}{mi}-{n:2}"), ruleOp(t, "k", "MAX", "500"), op.Raise([]byte("k"), 98), nextOf("k"))
		for _, want := range []struct{ remaining, fitting int64 }{{401, 0}, {500, 99}} {
			d := n.Describe([]byte("k"), n.must(onKey(op.KindInfo, "k")))
			if width, _ := d.Width(); d.Value != 99 || d.Remaining != want.remaining || width.Left != want.fitting ||
				(d.Warning(nil, nil) != "") != (want.fitting == 0) {
				t.Fatalf("got %+v and %+v, want %+v", d, width, want)
			}
			time.Sleep(time.Minute)
		}
	})
}
