package accept

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheOldestGuestGivesWayWhenLateOrInACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const places = 4
		var guests Newcomers[string]
		expect := func(want string) {
			t.Helper()
			if got, ok := guests.Displace(places); got != want || ok != (want != "") {
				t.Fatalf("displaced %q, want %q", got, want)
			}
		}
		expect("")
		for _, name := range []string{"client", "first", "second", "first", "third"} {
			guests.Add(name)
		}
		guests.Remove("client")
		expect("first")
		expect("")
		time.Sleep(NewcomerGrace)
		guests.Add("new")
		expect("second")
		expect("third")
		expect("")
	})
}
