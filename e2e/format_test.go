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

var writeFixture = flag.Bool("format.write", false, "store the fixtures of the newest data format, unless they exist")

// A stored fixture with dates has its own time set far ahead. A store's time never moves back,
// so its keys and ONCE records stay young and its date stays the same.
const (
	fixtureTime      = "2070-01-01T00:00:00Z"
	fixtureDay       = "20691231" // in fixtureZone
	afterFixtureTime = "2070-01-01T01:00:00Z"
)

var fixtureFiscalYear = fiscalYear{start: "04-01", name: "2069-70"}

func fixtureDir(format dataformat.Version) string {
	return filepath.Join("testdata", fmt.Sprint("format", format))
}

// siteDir is where a format's folder has the fixture of a site, from format 3 on.
const siteDir = "site"

// storeFixtures has the working tree write its format's folder under testdata.
func storeFixtures(t *testing.T) {
	dir, draft := fixtureDir(dataformat.Newest()), t.TempDir()
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and a released format's fixtures must stay as they are", dir)
	}
	seed := testcluster.Alone(t, testcluster.Options{})
	expect(t, seed.Client(), "DBSIZE", "0")
	seed.Stop()
	node := testcluster.NewNode(t, "fixture", testcluster.Options{})
	testcluster.MustCLI(t, "restore", seed.Dir, "--data", node.Dir, "--skip", "0", "--not-before", fixtureTime)
	f := fixture{format: dataformat.Newest(), day: fixtureDay, fiscalYear: fixtureFiscalYear, folder: node.Dir, backup: filepath.Join(t.TempDir(), "backup")}
	f.write(t, node.Start(), withSnapshot)
	node.Kill() // a clean stop would leave no raft.tail

	f.pack(t, draft)
	freshSiteFixture(t).pack(t, filepath.Join(draft, siteDir))
	succeeds(t, os.CopyFS(dir, os.DirFS(draft)))
}

func freshSiteFixture(t *testing.T) fixture {
	node := aloneAtSite(t, fixtureSite, testcluster.Options{})
	f := fixture{format: dataformat.Newest(), sited: true, folder: node.Dir, backup: filepath.Join(t.TempDir(), "backup")}
	f.write(t, node, withSnapshot)
	node.Kill()
	return f
}

// pack writes the files that unpackFixture reads. It leaves out the reserve, which is megabytes of random filler.
func (f fixture) pack(t *testing.T, dir string) {
	succeeds(t, os.MkdirAll(dir, 0o700))
	succeeds(t, os.Rename(f.backup, filepath.Join(dir, "backup")))
	outputIn(t, f.folder, nil, "tar", "--owner=0", "--group=0", "--numeric-owner", "--exclude=reserve", "-czf", filepath.Join(dir, "data.tar.gz"), ".")
}

func unpackFixture(t *testing.T, format dataformat.Version, dir string) fixture {
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("format %d has no fixture in %s; see testdata/README.md", format, dir)
	}
	f := fixture{
		format: format, day: fixtureDay, fiscalYear: fixtureFiscalYear, restoreFlags: []string{"--not-before", afterFixtureTime},
		sited: filepath.Base(dir) == siteDir, folder: t.TempDir(), backup: filepath.Join(dir, "backup"),
	}
	outputIn(t, dir, nil, "tar", "-xzf", "data.tar.gz", "-C", f.folder)
	return f
}

func storedFixture(t *testing.T, format dataformat.Version) fixture {
	return unpackFixture(t, format, fixtureDir(format))
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if *writeFixture {
		storeFixtures(t)
	}
	t.Parallel()
	opensWhole := func(name string, get func(t *testing.T) fixture) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			get(t).opensWhole(t, currentRelease(t))
		})
	}
	for format := dataformat.V1; format <= dataformat.Newest(); format++ {
		if _, err := os.Stat(fixtureDir(format)); err != nil && format == dataformat.Newest() {
			break // it is not released yet
		}
		opensWhole(fmt.Sprint("format ", format), func(t *testing.T) fixture { return storedFixture(t, format) })
		if format >= dataformat.V3 {
			opensWhole(fmt.Sprint("format ", format, " at a site"), func(t *testing.T) fixture {
				return unpackFixture(t, format, filepath.Join(fixtureDir(format), siteDir))
			})
		}
	}
	opensWhole("the working tree's", func(t *testing.T) fixture {
		return freshFixture(t, currentRelease(t), withSnapshot, (*testcluster.Process).Kill)
	})
	opensWhole("the working tree's at a site", freshSiteFixture)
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
