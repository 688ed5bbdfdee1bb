# The rules expect a scrape job named incrd. If one Prometheus watches several
# clusters, give each one's targets a distinct `cluster` label.
groups:
  - name: incrd
    rules:
      - alert: IncrdDown
        expr: max by (job, cluster) (up{job="incrd"}) == 0 or absent(up{job="incrd"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No incrd node can be scraped."
          description: "Check the nodes, and that the scrape job has a token with ACCESS read and the pattern *."

      - alert: IncrdNodeDown
        expr: up{job="incrd"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: "If the node is down, start or replace it before another fails. Otherwise check its --http port and the scrape job's token."

      - alert: IncrdNoLeader
        expr: max by (job, cluster) (incrd_has_leader) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No node that can be scraped knows a leader, so none of them issues ordered IDs."
          description: "Start or reconnect a majority of the voters. Run incrd init only if the cluster is new."

      - alert: IncrdNodeCutOff
        expr: incrd_has_leader == 0 and on (job, cluster) incrd_has_leader == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} sees no leader, though other nodes do."
          description: "Check its log, its peer port and its peer secret."

      # Only the leader talks to every voter. The max keeps the timer running
      # when leadership moves.
      - alert: IncrdVoterUnreachable
        expr: max by (job, cluster) ((incrd_raft_voters - incrd_raft_voters_reachable) and incrd_is_leader == 1) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The leader cannot reach {{ $value }} of the voters."
          description: "Find them with incrd status."

      - alert: IncrdEvenVoters
        expr: max by (job, cluster) (incrd_raft_voters and incrd_is_leader == 1) % 2 == 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The number of voters is even, which survives no more failures than one fewer."
          description: "Finish adding or removing a node."

      # The lag also grows while a standby is down.
      - alert: IncrdStandbyBehind
        expr: max by (job, cluster) (incrd_standby_lag_seconds and incrd_is_leader == 1) > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A standby is down or behind: it has not been seen up to date for {{ $value | humanizeDuration }}."
          description: "Find it with incrd status, and check its log, its disk and its link."

      # A node that knows of no backup reports 0, so this also fires if none was ever made.
      - alert: IncrdBackupOverdue
        expr: >-
          time() - max by (job, cluster) (incrd_backup_last_success_timestamp_seconds)
          > 2 * max by (job, cluster) (incrd_backup_interval_seconds > 0)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "There has been no verified backup for twice --backup-every."
          description: "The leader's log has the cause. Check that every voter has --backup-to."

      # A rolling restart moves leadership up to once for each node.
      - alert: IncrdLeaderFlapping
        expr: max by (job, cluster) (increase(incrd_leader_changes_total[15m])) > 6
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Leadership keeps moving."
          description: "Look for slow disks, lost packets or CPU throttling, or raise --election-timeout."

      # The leader lease is renewed by commits, so slow ones soon stall requests.
      - alert: IncrdSlowCommits
        expr: histogram_quantile(0.99, rate(incrd_commit_seconds_bucket[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the commits on {{ $labels.instance }} take more than 100 ms."
          description: "Check the disks and the links between the nodes."

      # The window is shorter than the wait, so one failover does not page.
      - alert: IncrdRequestsFailing
        expr: sum by (job, cluster, error) (rate(incrd_request_failures_total[2m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Clients keep getting {{ $labels.error | toUpper }} errors."
          description: "Check incrd status and the nodes' logs."

      - alert: IncrdClockSkew
        expr: abs(incrd_clock_skew_seconds) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The clock of {{ $labels.instance }} is {{ $value | humanizeDuration }} from the majority's."
          description: "Fix its time service. IDs stay unique, but its UUIDs and ULIDs show its own time."

      # A node that is cut off cannot know the majority's time, so only the leader's view counts.
      - alert: IncrdClockLead
        expr: max by (job, cluster) (incrd_clock_lead_seconds and incrd_is_leader == 1) > 5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The store's time is {{ $value | humanizeDuration }} ahead of the clocks."
          description: "Dates and expiry are wrong. Once the clocks are right, run SEQ.CLOCK RESET."

      - alert: IncrdCacheFull
        expr: sum by (job, cluster) (rate(incrd_cache_overflows_total[5m])) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "More keys are in use than the leader's cache holds."
          description: "The others need a commit for each ID. Give every voter more memory."

      - alert: IncrdStoreFull
        expr: max by (job, cluster, cause) (incrd_store_full and ignoring (cause) incrd_is_leader == 1) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The store has reached its limit on {{ $labels.cause }}, and new keys are refused."
          description: "Raise --max-keys or enlarge the disks, or delete keys with SEQ.DROPALL. SEQ.TOKEN LIST shows who made them."

      # Growth goes on while a majority has room, so this is the only warning for one small disk.
      - alert: IncrdDiskFilling
        expr: incrd_store_bytes > 0.8 * (incrd_store_limit_bytes > 0) or incrd_disk_short == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The store takes over 80% of what the disk of {{ $labels.instance }} has room for."
          description: "Enlarge the disk, or delete keys. The node ends if its disk fills before the others'."

      - alert: IncrdKeysNearLimit
        expr: max by (job, cluster) (incrd_keys / incrd_keys_limit) > 0.8
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The store has over 80% of --max-keys."
          description: "Raise --max-keys on every voter, or delete keys. SEQ.TOKEN LIST shows who made them."

      # This needs no rate, so it also finds a counter that is seldom used.
      - alert: IncrdCounterNearlySpent
        expr: max by (job, cluster) (incrd_key_nearly_spent) == 1 unless min by (job, cluster) (incrd_key_exhaustion_seconds) == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "A counter has at most a tenth of its IDs left, within its MAX or its FORMAT's width."
          description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."

      - alert: IncrdCounterRunningOut
        expr: min by (job, cluster) (incrd_key_exhaustion_seconds) > 0 < 30 * 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "A counter runs out, or outgrows its FORMAT's width, within 30 days at its present rate."
          description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."

      - alert: IncrdCounterNearlyOut
        expr: min by (job, cluster) (incrd_key_exhaustion_seconds) > 0 < 86400
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A counter runs out, or outgrows its FORMAT's width, within a day at its present rate."
          description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."

      - alert: IncrdCounterRanOut
        expr: min by (job, cluster) (incrd_key_exhaustion_seconds) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A counter has run out, or outgrows its FORMAT's width with its next ID."
          description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one. Of a local key, the nodes may still have some IDs."

      - alert: IncrdForecastIncomplete
        expr: max by (job, cluster) (incrd_key_forecast_incomplete) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The leader has not finished checking the counters, so one may run out without an alert."
          description: "It starts again after each election and each change of a rule with a wide pattern. Look for a job that keeps changing rules."

      # A new layout may need changes wherever the IDs are stored, hence the notice.
      - alert: IncrdGeneratorRunningOut
        expr: min by (job, cluster) (incrd_generator_exhaustion_seconds) > 0 < 365 * 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "A Snowflake generator that has been used runs out within a year."
          description: "The status page and the leader's log name it. Move its callers to a generator with a later EPOCH or more bits of time."

      - alert: IncrdGeneratorRanOut
        expr: min by (job, cluster) (incrd_generator_exhaustion_seconds) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A Snowflake generator that has been used has run out."
          description: "The status page and the leader's log name it. Move its callers to a generator with a later EPOCH or more bits of time. This alert ends 30 days after the generator did."
