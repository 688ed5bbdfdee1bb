package backups

import (
	"strings"
	"time"

	"github.com/incrd/incrd/internal/durable"
)

const (
	namePrefix = "incrd-"
	nameSuffix = ".backup"
	nameTime   = "20060102T150405Z"
)

// A backupID is what a scheduled backup's name encodes: the cluster, and the second in which the backup began.
type backupID struct {
	cluster string
	unix    int64
}

func clusterPrefix(cluster string) string { return namePrefix + cluster + "-" }

func (l backupID) name() string {
	return clusterPrefix(l.cluster) + time.Unix(l.unix, 0).UTC().Format(nameTime) + nameSuffix
}

// parseName reports false for any name that a Scheduler would not have given.
func parseName(name string) (backupID, bool) {
	cluster, text, _ := strings.Cut(strings.TrimPrefix(name, namePrefix), "-")
	at, err := time.Parse(nameTime, strings.TrimSuffix(text, nameSuffix))
	l := backupID{cluster, at.Unix()}
	return l, err == nil && l.name() == name
}

// finalName returns the name that a folder's partial backup would have got. Any other name comes back unchanged.
func finalName(name string) (final string, partial bool) {
	if stem, _, found := strings.Cut(name, nameSuffix+"."); found && strings.HasSuffix(name, durable.PartialSuffix) {
		return stem + nameSuffix, true
	}
	return name, false
}
