package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestRoutesShareTheirLimitOnRunningRequests(t *testing.T) {
	limited := atMost(1, "requests")
	status := func(handle http.HandlerFunc) int {
		reply := httptest.NewRecorder()
		limited(handle)(reply, httptest.NewRequest(http.MethodGet, "/", nil))
		return reply.Code
	}
	nothing, during := func(http.ResponseWriter, *http.Request) {}, 0
	first := status(func(http.ResponseWriter, *http.Request) { during = status(nothing) })
	if after := status(nothing); first != http.StatusOK || during != http.StatusServiceUnavailable || after != http.StatusOK {
		t.Fatalf("got %d, %d meanwhile, and then %d", first, during, after)
	}
}
