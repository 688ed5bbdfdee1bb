package peer

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func body[M message](m M) []byte {
	var frame bytes.Buffer
	_ = writeMessage(&frame, m) // a buffer takes everything
	return frame.Bytes()[frameHeaderBytes:]
}

// sampleBodies has one of each message, with every field set.
func sampleBodies() [][]byte {
	m := Member{"i", "n", "p", true}
	s := Process{m, "c", Running, Incarnation{2, "b"}, []string{"a"}, Position{1, 2}, Position{3, 4}}
	return [][]byte{
		body(Hello{ForForwarding, 1, 2, "c", m, "t", 3, s}),
		body(Request{VerbClaim, "c", "n", []Member{m}, 2, 6, s}),
		body(response{"e", true, &Report{m, "c", "a", "s", "v", 2, 1, RoleLeader, "l", 3, 4, 5, true, 6, true, 10, true, []Member{m}, "m", Position{6, 7}, BackupState{8, 9, true}, DiskState{FreeBytes: 1}, s, true}, true, s}),
	}
}

func TestMessagesKeepTheNamesThatOtherReleasesKnow(t *testing.T) {
	const m = `"id":"i","name":"n","peer":"p","standby":true`
	const s = `"standing":{` + m + `,"cluster":"c","stage":"running","run":{"count":2,"nonce":"b"},"earlier":["a"],` +
		`"began":{"term":1,"index":2},"now":{"term":3,"index":4}}`
	for i, want := range []string{
		`{"purpose":"forward","format":1,"reads":2,"cluster":"c","from":{` + m + `},"to":"t","term":3,` + s + `}`,
		`{"verb":"claim","cluster":"c","name":"n","founders":[{` + m + `}],"site":2,"epoch":6,` + s + `}`,
		`{"error":"e","final":true,"report":{` + m + `,"cluster":"c","client":"a","sentinel":"s","version":"v",` +
			`"format":2,"active_format":1,"role":"leader","leader_peer":"l","applied":3,"issued":4,"wall_ms":5,` +
			`"stopping":true,"epoch":6,"serving":true,"sync_us":10,"cut_off":true,"founders":[{` + m + `}],"member_at":"m","committed":{"term":6,"index":7},` +
			`"backups":{"every_ms":8,"last_ms":9,"running":true},"disk":{"free_bytes":1},"you_are_removed":true},` +
			`"disowned":true,` + s + `}`,
	} {
		if got := string(sampleBodies()[i]); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// decodeMessages must not panic, whether data is framed or not.
func decodeMessages(data []byte) {
	for _, input := range [][]byte{data, EndFrame(append(BeginFrame(nil), data...))} {
		_, _ = readMessage[Hello](bytes.NewReader(input))
		_, _ = readMessage[Request](bytes.NewReader(input))
		_, _ = readResponse(bytes.NewReader(input))
	}
}

func TestMessageDecodersSurviveMutations(*testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		for _, data := range sampleBodies() {
			data[random.IntN(len(data))] = byte(random.Uint32())
			decodeMessages(data)
			decodeMessages(data[:random.IntN(len(data))])
		}
	}
}

func FuzzMessageDecoders(f *testing.F) {
	for _, data := range sampleBodies() {
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) { decodeMessages(data) })
}
