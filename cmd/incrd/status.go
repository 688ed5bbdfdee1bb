package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/raftnode"
)

type statusCommand struct {
	JSON       bool `name:"json" help:"Print JSON, with IDs and log indexes too."`
	connection `embed:""`
}

func fetchStatus(ctx context.Context, client *redis.Client) (status raftnode.Status, err error) {
	text, err := client.Do(ctx, "RAFT.STATUS").Text()
	if err == nil {
		err = json.Unmarshal([]byte(text), &status)
	}
	return status, err
}

func (c *statusCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		status, err := fetchStatus(ctx, client)
		switch {
		case err != nil:
			return err
		case c.JSON:
			out := json.NewEncoder(os.Stdout)
			out.SetIndent("", "  ")
			err = out.Encode(status)
		case status.Role != raftnode.RoleWaiting:
			err = printStatus(status)
		}
		switch {
		case status.AwaitsInit:
			return fmt.Errorf("%s is in no cluster yet; see its log, or run incrd init if the cluster is new", status.Name)
		case status.Role == raftnode.RoleWaiting:
			return fmt.Errorf("%s is in no cluster yet; see its log", status.Name)
		case status.Leader == "":
			return errors.New("the cluster has no leader; start a majority of its members")
		}
		return err
	})
}

// describeCopies says how old the standbys and the last scheduled backup are.
func describeCopies(status raftnode.Status) (notes []string) {
	var scheduled bool
	var lastMs int64
	var unscheduled []string
	for _, m := range status.Members {
		scheduled, lastMs = scheduled || m.Backups.EveryMs > 0, max(lastMs, m.Backups.LastMs)
		if m.Standby {
			notes = append(notes, describeStandby(&m, status.Name))
		} else if m.Backups.EveryMs == 0 && m.Role != raftnode.RoleUnreachable {
			unscheduled = append(unscheduled, m.Name)
		}
	}
	switch {
	case !scheduled:
		return notes
	case lastMs == 0:
		notes = append(notes, "there is no scheduled backup yet; if that lasts, see the leader's log")
	default:
		notes = append(notes, "the last scheduled backup is of "+time.UnixMilli(lastMs).UTC().Format(time.RFC3339))
	}
	if len(unscheduled) > 0 {
		notes = append(notes, fmt.Sprintf("warning: there are no backups while %s leads; give every voter --backup-to", strings.Join(unscheduled, " or ")))
	}
	return notes
}

func describeStandby(m *raftnode.MemberStatus, observer string) string {
	lag := (time.Duration(m.StandbyLagMs) * time.Millisecond).Round(100 * time.Millisecond)
	if !m.StandbyLagProven {
		return fmt.Sprintf("the standby %s may be far behind: %s has watched it for %v, and not seen it up to date", m.Name, observer, lag)
	}
	return fmt.Sprintf("the standby %s was up to date %v ago", m.Name, lag)
}

func printStatus(status raftnode.Status) error {
	cluster := status.Cluster
	if status.Site != nil {
		cluster += fmt.Sprintf(", site %d", *status.Site)
	}
	lines := []string{
		fmt.Sprintf("cluster %s, term %d, data format %d, as seen by %s\n", cluster, status.Term, status.Format, status.Name),
		"NAME\tROLE\tVOTER\tLAG\tCLOCK\tCLIENT\tPEER\tVERSION\tFORMAT",
	}
	for _, m := range status.Members {
		voter, lag, skew, reads := "no", "-", "-", "-"
		if m.Voter {
			voter = "yes"
		}
		if m.Format != 0 {
			reads = strconv.FormatUint(m.Format, 10)
		}
		if m.Role != raftnode.RoleUnreachable {
			lag, skew = strconv.FormatUint(m.Lag, 10), (time.Duration(m.ClockSkewMs) * time.Millisecond).String()
		}
		lines = append(lines, strings.Join([]string{
			m.Name, string(m.Role), voter, lag, skew, cmp.Or(m.Client, "-"), cmp.Or(m.Peer, "-"), cmp.Or(m.Version, "-"), reads,
		}, "\t"))
	}
	if notes := describeCopies(status); len(notes) > 0 {
		lines = append(lines, "\n"+strings.Join(notes, "\n"))
	}
	if lead := time.Duration(status.ClockLeadMs) * time.Millisecond; lead > issuer.LeadTolerance {
		lines = append(lines, fmt.Sprintf("\nwarning: the store's time is %v ahead of the majority's; "+
			"once the clocks are right, run SEQ.CLOCK RESET", lead.Round(time.Second)))
	}
	for _, m := range status.Members {
		if m.Disk.Short {
			lines = append(lines, fmt.Sprintf("\nwarning: %s is short of disk: its store has %d MB, and there is room for %d MB; "+
				"enlarge the disk, or delete keys", m.Name, m.Disk.StoreBytes/1e6, m.Disk.MaxStoreBytes/1e6))
		}
	}
	if len(status.Unconfirmed) > 0 {
		lines = append(lines, fmt.Sprintf("\nwarning: %s may serve local keys from ranges that a raise or a change has outdated; "+
			"stop or reconnect each", strings.Join(status.Unconfirmed, ", ")))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(table, strings.Join(lines, "\n"))
	return cmp.Or(err, table.Flush())
}
