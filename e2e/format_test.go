package e2e

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

var writeFixture = flag.Bool("format.write", false, "have the latest release write the fixture of its data format, unless that exists")

// The stored fixtures' own time is set far ahead. A store's time never moves back,
// so their ONCE record stays young and their date stays the same.
const (
	fixtureTime      = "2070-01-01T00:00:00Z"
	fixtureDay       = "20691231" // in fixtureZone
	afterFixtureTime = "2070-01-01T01:00:00Z"
)

var fixtureFiscalYear = fiscalYear{start: "04-01", name: "2069-70"}

func fixtureDir(format dataformat.Version) string {
	return filepath.Join("testdata", fmt.Sprint("format", format))
}

// storeFixture has the latest release write its format's folder under testdata.
func storeFixture(t *testing.T) {
	dir, r := fixtureDir(releasedFormat), releaseOf(t, releasedFormat)
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("format %d is released, so %s must stay as it is", releasedFormat, dir)
	}
	seed := testcluster.Alone(t, r.with(testcluster.Options{}))
	expect(t, seed.Client(), "DBSIZE", "0")
	seed.Stop()
	node := testcluster.NewNode(t, "fixture", r.with(testcluster.Options{}))
	testcluster.MustCLIOf(t, r.binary, "restore", seed.Dir, "--data", node.Dir, "--skip", "0", "--not-before", fixtureTime)

	draft := t.TempDir()
	f := fixture{format: releasedFormat, day: fixtureDay, fiscalYear: fixtureFiscalYear, backup: filepath.Join(draft, "backup")}
	f.write(t, node.Start(), withSnapshot)
	node.Kill() // a clean stop would leave no raft.tail
	outputIn(t, node.Dir, nil, "tar", "--owner=0", "--group=0", "--numeric-owner", "-czf", filepath.Join(draft, "data.tar.gz"), ".")
	succeeds(t, os.CopyFS(dir, os.DirFS(draft)))
}

func storedFixture(t *testing.T, format dataformat.Version) fixture {
	dir := fixtureDir(format)
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("format %d has no fixture; see testdata/README.md", format)
	}
	f := fixture{
		format: format, day: fixtureDay, fiscalYear: fixtureFiscalYear, restoreFlags: []string{"--not-before", afterFixtureTime},
		folder: t.TempDir(), backup: filepath.Join(dir, "backup"),
	}
	outputIn(t, dir, nil, "tar", "-xzf", "data.tar.gz", "-C", f.folder)
	return f
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if *writeFixture {
		storeFixture(t)
	}
	t.Parallel()
	for format := dataformat.V1; format <= releasedFormat; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			t.Parallel()
			storedFixture(t, format).opensWhole(t, currentRelease(t))
		})
	}
	t.Run("the working tree's", func(t *testing.T) {
		t.Parallel()
		current := currentRelease(t)
		freshFixture(t, current, withSnapshot, (*testcluster.Process).Kill).opensWhole(t, current)
	})
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	identity := filepath.Join(node.Dir, "identity")
	line, _, _ := bytes.Cut(contentOf(t, identity), []byte("\n"))
	line = bytes.Replace(line, fmt.Appendf(nil, `"format":%d`, dataformat.Newest()), fmt.Appendf(nil, `"format":%d`, dataformat.Newest()+1), 1)
	succeeds(t, os.WriteFile(identity, fmt.Appendf(line, "\n%08x\n", codec.Sum(0, line)), 0o600))
	newer := fmt.Sprintf("it has format %d and this release reads up to %d; run a newer incrd", dataformat.Newest()+1, dataformat.Newest())

	before := folderDigest(t, node.Dir)
	failsInOneLine(t, node.Args(), identity, newer)
	failsInOneLine(t, restoreArgs(node.Dir, t.TempDir()), identity, newer)
	if folderDigest(t, node.Dir) != before {
		t.Fatal("the folder was changed")
	}
	// A backup's first block starts with its format.
	block := codec.Seal(0, append(binary.BigEndian.AppendUint32(nil, 1), byte(dataformat.Newest()+1)))
	failsInOneLine(t, restoreArgs(fileWith(t, "incrd snapshot\n"+string(block)), t.TempDir()), newer)
}
