package accept

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheOldestNewcomerGivesWayWhenLateOrInACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const places = 4
		var newcomers Newcomers[string]
		expect := func(want string) {
			t.Helper()
			if got, ok := newcomers.Displace(places); got != want || ok != (want != "") {
				t.Fatalf("displaced %q, want %q", got, want)
			}
		}
		expect("")
		for _, name := range []string{"client", "first", "second", "first", "third"} {
			newcomers.Add(name)
		}
		newcomers.Remove("client")
		expect("first")
		expect("")
		time.Sleep(NewcomerGrace)
		newcomers.Add("new")
		expect("second")
		expect("third")
		expect("")
	})
}
