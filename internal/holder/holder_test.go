package holder

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// narrow holds 400 IDs a second.
const narrow = "time:41,worker:10,seq:2"

func inRig(t *testing.T, layout string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, layout)
		if layout == narrow {
			r.change(func(s *script) { s.settings.UnitMs = 10 })
		}
		test(t, r)
	})
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want %q", err, text)
	}
}

func TestTheHorizonIsTheServers(t *testing.T) {
	if horizon != op.MaxWindow {
		t.Fatalf("%v is not %v", horizon, op.MaxWindow)
	}
}

func TestRenewalsStayAheadOfUseAndOfAnOutage(t *testing.T) {
	inRig(t, "twitter", func(t *testing.T, r *rig) {
		time.Sleep(time.Hour)
		if looks, _ := r.counts(); looks != 0 {
			t.Fatal("the cluster was asked before the first use")
		}
		r.expect(0, 0)
		began := time.Now()
		for i := range 600 {
			r.change(func(s *script) { s.down = i%47 >= 33 })
			time.Sleep(time.Second)
			r.expect(0, 0)
		}
		if _, leases := r.counts(); leases > 22 || time.Since(began) != 600*time.Second {
			t.Fatalf("ten minutes took %v and %d leases", time.Since(began), leases)
		}
	})
}

func TestItStopsAtTheEndOfItsWindow(t *testing.T) {
	for name, rate := range map[string]float64{"right": 1, "fast": 7, "slow": 0.5} {
		t.Run(name, func(t *testing.T) {
			inRig(t, narrow, func(t *testing.T, r *rig) {
				r.expect(0, 0)
				r.change(func(s *script) { s.down, s.rate = true, rate })
				var err error
				for i := 0; err == nil && i < 20_000; i++ {
					_, err = r.try()
				}
				if !errors.Is(err, errDown) {
					t.Fatalf("got %v", err)
				}
				r.change(func(s *script) { s.down, s.rate = false, 1 })
				r.expect(-time.Second, length)
			})
		})
	}
}

func TestALostReplyOnlyWastesItsWindow(t *testing.T) {
	inRig(t, "twitter", func(_ *testing.T, r *rig) {
		r.expect(0, 0)
		r.change(func(s *script) { s.deaf = true })
		time.Sleep(17 * time.Second)
		r.change(func(s *script) { s.deaf = false })
		time.Sleep(12 * time.Second)
		r.expect(0, 0)
		time.Sleep(time.Second)
		r.expect(length, length)
		time.Sleep(length + time.Second)
		r.expect(0, 0)
	})
}

func TestIDsRiseIntoALowerWorkersEarlierWindows(t *testing.T) {
	inRig(t, narrow, func(t *testing.T, r *rig) {
		r.change(func(s *script) { s.floorMs = time.Now().Add(5 * time.Minute).UnixMilli() })
		r.expect(5*time.Minute, 5*time.Minute)
		r.change(func(s *script) { s.floorMs, s.settings.Worker = 0, 1 })
		for range 400 * 40 {
			r.expect(299*time.Second, 302*time.Second)
		}
		if _, leases := r.counts(); leases > 4 {
			t.Fatalf("it took %d leases to catch up", leases)
		}
	})
}

func TestItKeepsToTheRateOfItsLayout(t *testing.T) {
	inRig(t, narrow, func(t *testing.T, r *rig) {
		began := time.Now()
		for range 400 * 100 {
			r.expect(-10*time.Millisecond, snowflake.MaxLead+10*time.Millisecond)
		}
		if took := time.Since(began); took > 100*time.Second {
			t.Fatalf("the IDs of 100 s took %v", took)
		}
	})
}

func TestItFillsTheShortWindowsAfterARestore(t *testing.T) {
	for layout, count := range map[string]int{narrow: 400 * 30, "time:30,worker:10,seq:4": 16 * 30} {
		inRig(t, layout, func(t *testing.T, r *rig) {
			began := time.Now()
			r.change(func(s *script) {
				s.floorMs = began.Add(horizon - time.Second).UnixMilli()
				if layout != narrow {
					s.settings.UnitMs = 1000
				}
			})
			for range count {
				r.expect(horizon-3*time.Second, horizon)
			}
			if took := time.Since(began); took > 31*time.Second {
				t.Fatalf("the IDs of 30 s took %v", took)
			}
		})
	}
}

func TestAQuietHolderFillsShardsEvenly(t *testing.T) {
	inRig(t, "twitter", func(t *testing.T, r *rig) {
		shards := make([]int, 16)
		for range 16_000 {
			time.Sleep(3 * time.Millisecond)
			r.expect(0, 0)
			shards[r.last%16]++
		}
		if slices.Min(shards) < 750 {
			t.Fatalf("the shards have %v", shards)
		}
	})
}

func TestAStepOfItsClockWastesNoWindow(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		inRig(t, "twitter", func(t *testing.T, r *rig) {
			r.expect(0, 0)
			time.Sleep(time.Second)
			r.change(func(s *script) { s.reading += step })
			r.expect(-time.Second, 0)
			time.Sleep(5 * time.Second)
			r.expect(0, 0)
			if _, leases := r.counts(); leases != 1 {
				t.Fatalf("a step of %v took %d leases", step, leases)
			}
		})
	}
}

func TestAWrongTimeIsNamedAndDrainsNothing(t *testing.T) {
	for want, spoil := range map[string]func(*script){
		"clock races":        func(s *script) { s.rate = 1000 },
		"is already at":      func(s *script) { s.lieMs = time.Hour.Milliseconds() },
		"time is back at":    func(s *script) { s.leadMs, s.settings.Worker = -time.Hour.Milliseconds(), 3 },
		"clock stands still": func(s *script) { s.rate = 0 },
		"no node served":     func(s *script) { s.down = true },
	} {
		t.Run(want, func(t *testing.T) {
			inRig(t, narrow, func(t *testing.T, r *rig) {
				r.expect(0, 0)
				r.change(spoil)
				says(t, r.keepTrying(5*time.Minute), want)
				if looks, leases := r.counts(); looks > 1001 || leases > 19 {
					t.Fatalf("five minutes took %d looks and %d leases", looks, leases)
				}
			})
		})
	}
}

func TestNoClockTakesItOutOfItsWindows(t *testing.T) {
	for seed := range uint64(12) {
		inRig(t, []string{"twitter", "sonyflake", narrow}[seed%3], func(t *testing.T, r *rig) {
			random, made := rand.New(rand.NewPCG(seed, 0)), 0
			for range 300 {
				r.change(func(s *script) {
					s.down, s.deaf = random.IntN(5) == 0, random.IntN(20) == 0
					s.settings.Worker, s.rate = random.Int64N(4), []float64{0, 0.5, 1, 1, 1, 3, 100}[random.IntN(7)]
					s.reading += []time.Duration{0, time.Second, 20 * time.Second, time.Hour}[random.IntN(4)] * time.Duration(random.IntN(3)-1)
				})
				time.Sleep(time.Duration(random.Int64N(int64(length))))
				for range 10 {
					if _, err := r.try(); err == nil {
						made++
					}
				}
			}
			if made < 1500 {
				t.Fatalf("seed %d: only %d IDs", seed, made)
			}
		})
	}
}

func TestAReplyThatIsNoWindowIsRefused(t *testing.T) {
	good := map[string]string{"worker": "3", "from_ms": "1010", "until_ms": "1030", "layout": "time:39,seq:8,worker:16", "unit_ms": "10", "epoch_ms": "1000"}
	want := Window{snowflake.Generator{Layout: snowflake.Presets()["sonyflake"].Layout, UnitMs: 10, EpochMs: 1000, Worker: 3}, 1010, 1030}
	if got, err := ReadWindow(good); got != want {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, change := range []string{
		"worker=", "worker=65536", "from_ms=990", "from_ms=1011", "until_ms=1010", "until_ms=1031", "unit_ms=0", "layout=x",
		"layout=time:39,seq:8,worker:8,shard:8",
	} {
		bad := maps.Clone(good)
		field, value, _ := strings.Cut(change, "=")
		bad[field] = value
		_, err := ReadWindow(bad)
		says(t, err, fmt.Sprint(bad))
	}
}
