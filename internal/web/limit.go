package web

import "net/http"

// A limit bounds the running requests of one kind, by its capacity.
type limit chan struct{}

// enter reports whether a request may run. If so, leave must follow.
func (l limit) enter() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l limit) leave() { <-l }

// atMost returns a wrapper for handlers that share a limit on running requests.
func atMost(requests int, what string) func(http.HandlerFunc) http.HandlerFunc {
	running := make(limit, requests)
	return func(handle http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !running.enter() {
				writeText(w, http.StatusServiceUnavailable, "too many "+what+" are running; try again")
				return
			}
			defer running.leave()
			handle(w, r)
		}
	}
}
