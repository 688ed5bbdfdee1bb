# Run with: promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster with one failover fires nothing
    interval: 1m
    input_series:
      - series: up{job="incrd", instance="a"}
        values: 1x10 0 1x80
      - series: up{job="incrd", instance="b"}
        values: 1x90
      - series: incrd_has_leader{job="incrd", instance="a"}
        values: 1x10 0 1x80
      - series: incrd_has_leader{job="incrd", instance="b"}
        values: 1x10 0 1x80
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x90
      - series: incrd_is_leader{job="incrd", instance="b"}
        values: 0x90
      - series: incrd_raft_voters{job="incrd", instance="a"}
        values: 3x90
      - series: incrd_raft_voters{job="incrd", instance="b"}
        values: 3x90
      - series: incrd_raft_voters_reachable{job="incrd", instance="a"}
        values: 3x10 2 3x80
      - series: incrd_raft_voters_reachable{job="incrd", instance="b"}
        values: 0x90
      - series: incrd_leader_changes_total{job="incrd", instance="a"}
        values: 1x10 2x80
      - series: incrd_request_failures_total{job="incrd", instance="a", error="loading"}
        values: 0x10 50x80
      - series: incrd_clock_skew_seconds{job="incrd", instance="a"}
        values: 0.01x90
      - series: incrd_standby_lag_seconds{job="incrd", instance="a"}
        values: 0.5x10 90 0.5x80
      - series: incrd_backup_interval_seconds{job="incrd", instance="a"}
        values: 600x90
      - series: incrd_backup_last_success_timestamp_seconds{job="incrd", instance="a"}
        values: 0x10 600+60x80
      - series: incrd_key_exhaustion_seconds{job="incrd", instance="a"}
        values: '+Inf +Inf +Inf +Inf +Inf +Inf +Inf +Inf'
      - series: incrd_generator_exhaustion_seconds{job="incrd", instance="a"}
        values: 1e9x90
      - series: incrd_store_full{job="incrd", instance="a", cause="disk"}
        values: 0x90
      - series: incrd_store_bytes{job="incrd", instance="a"}
        values: 70x90
      - series: incrd_store_limit_bytes{job="incrd", instance="a"}
        values: 100x90
      - series: incrd_disk_short{job="incrd", instance="a"}
        values: 0x90
      - series: incrd_keys{job="incrd", instance="a"}
        values: 70x90
      - series: incrd_keys_limit{job="incrd", instance="a"}
        values: 100x90
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="0.01"}
        values: 0+100x90
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="0.5"}
        values: 0+100x90
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="+Inf"}
        values: 0+100x90
    promql_expr_test:
      - eval_time: 90m
        expr: count_over_time(ALERTS{alertstate="firing"}[90m])
        exp_samples: []

  - name: nothing is scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 2m
        alertname: IncrdDown
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "No incrd node can be scraped."
              description: "Check the nodes, and that the scrape job has a token with ACCESS read and the pattern *."

  - name: one node stops, then the rest
    interval: 1m
    input_series:
      - series: up{job="incrd", instance="a"}
        values: 0x20
      - series: up{job="incrd", instance="b"}
        values: 1x10 0x10
    alert_rule_test:
      - {eval_time: 4m, alertname: IncrdNodeDown, exp_alerts: []}
      - eval_time: 6m
        alertname: IncrdNodeDown
        exp_alerts:
          - exp_labels: {job: incrd, instance: a, severity: warning}
            exp_annotations:
              summary: "a cannot be scraped."
              description: "If the node is down, start or replace it before another fails. Otherwise check its --http port and the scrape job's token."
      - {eval_time: 6m, alertname: IncrdDown, exp_alerts: []}
      - eval_time: 13m
        alertname: IncrdDown
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "No incrd node can be scraped."
              description: "Check the nodes, and that the scrape job has a token with ACCESS read and the pattern *."

  - name: one node loses the leader, then all do
    interval: 1m
    input_series:
      - series: incrd_has_leader{job="incrd", instance="a"}
        values: 0x20
      - series: incrd_has_leader{job="incrd", instance="b"}
        values: 1x10 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: IncrdNodeCutOff
        exp_alerts:
          - exp_labels: {job: incrd, instance: a, severity: warning}
            exp_annotations:
              summary: "a sees no leader, though other nodes do."
              description: "Check its log, its peer port and its peer secret."
      - {eval_time: 6m, alertname: IncrdNoLeader, exp_alerts: []}
      - eval_time: 13m
        alertname: IncrdNoLeader
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "No node that can be scraped knows a leader, so none of them issues ordered IDs."
              description: "Start or reconnect a majority of the voters. Run incrd init only if the cluster is new."
      - {eval_time: 13m, alertname: IncrdNodeCutOff, exp_alerts: []}

  - name: a healthy cluster does not hide another's lost leader
    interval: 1m
    input_series:
      - series: incrd_has_leader{job="incrd", instance="a", cluster="east"}
        values: 0x10
      - series: incrd_has_leader{job="incrd", instance="b", cluster="west"}
        values: 1x10
    alert_rule_test:
      - eval_time: 6m
        alertname: IncrdNoLeader
        exp_alerts:
          - exp_labels: {job: incrd, cluster: east, severity: critical}
            exp_annotations:
              summary: "No node that can be scraped knows a leader, so none of them issues ordered IDs."
              description: "Start or reconnect a majority of the voters. Run incrd init only if the cluster is new."
      - {eval_time: 6m, alertname: IncrdNodeCutOff, exp_alerts: []}

  - name: a voter stays unreachable while leadership moves
    interval: 1m
    input_series:
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x2 0x7
      - series: incrd_is_leader{job="incrd", instance="b"}
        values: 0x2 1x7
      - series: incrd_raft_voters{job="incrd", instance="a"}
        values: 3x10
      - series: incrd_raft_voters_reachable{job="incrd", instance="a"}
        values: 2x10
      - series: incrd_raft_voters{job="incrd", instance="b"}
        values: 3x10
      - series: incrd_raft_voters_reachable{job="incrd", instance="b"}
        values: 2x10
    alert_rule_test:
      - eval_time: 6m
        alertname: IncrdVoterUnreachable
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "The leader cannot reach 1 of the voters."
              description: "Find them with incrd status."

  - name: a change of members is left half done
    interval: 1m
    input_series:
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x70
      - series: incrd_raft_voters{job="incrd", instance="a"}
        values: 4x70
    alert_rule_test:
      - {eval_time: 50m, alertname: IncrdEvenVoters, exp_alerts: []}
      - eval_time: 65m
        alertname: IncrdEvenVoters
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "The number of voters is even, which survives no more failures than one fewer."
              description: "Finish adding or removing a node."

  - name: leadership moves every minute
    interval: 1m
    input_series:
      - series: incrd_leader_changes_total{job="incrd", instance="a"}
        values: 0+1x20
    alert_rule_test:
      - {eval_time: 5m, alertname: IncrdLeaderFlapping, exp_alerts: []}
      - eval_time: 15m
        alertname: IncrdLeaderFlapping
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "Leadership keeps moving."
              description: "Look for slow disks, lost packets or CPU throttling, or raise --election-timeout."

  - name: a tenth of the commits are slow
    interval: 1m
    input_series:
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="0.01"}
        values: 0+90x90
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="0.5"}
        values: 0+100x90
      - series: incrd_commit_seconds_bucket{job="incrd", instance="a", le="+Inf"}
        values: 0+100x90
    alert_rule_test:
      - eval_time: 15m
        alertname: IncrdSlowCommits
        exp_alerts:
          - exp_labels: {job: incrd, instance: a, severity: warning}
            exp_annotations:
              summary: "Over 1% of the commits on a take more than 100 ms."
              description: "Check the disks and the links between the nodes."

  - name: requests keep failing
    interval: 1m
    input_series:
      - series: incrd_request_failures_total{job="incrd", instance="a", error="unknown"}
        values: 0+5x10
    alert_rule_test:
      - eval_time: 8m
        alertname: IncrdRequestsFailing
        exp_alerts:
          - exp_labels: {job: incrd, error: unknown, severity: critical}
            exp_annotations:
              summary: "Clients keep getting UNKNOWN errors."
              description: "Check incrd status and the nodes' logs."

  - name: a clock is behind
    interval: 1m
    input_series:
      - series: incrd_clock_skew_seconds{job="incrd", instance="a"}
        values: '-3x20'
    alert_rule_test:
      - eval_time: 11m
        alertname: IncrdClockSkew
        exp_alerts:
          - exp_labels: {job: incrd, instance: a, severity: warning}
            exp_annotations:
              summary: "The clock of a is 3s from the majority's."
              description: "Fix its time service. IDs stay unique, but its UUIDs and ULIDs show its own time."

  - name: the store has taken a lead
    interval: 1m
    input_series:
      - series: incrd_clock_lead_seconds{job="incrd", instance="a"}
        values: '1x10 86400x10'
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x21
      - series: incrd_clock_lead_seconds{job="incrd", instance="b"}
        values: 999999x21
      - series: incrd_is_leader{job="incrd", instance="b"}
        values: 0x21
    alert_rule_test:
      - eval_time: 10m
        alertname: IncrdClockLead
      - eval_time: 14m
        alertname: IncrdClockLead
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "The store's time is 1d 0h 0m 0s ahead of the clocks."
              description: "Dates and expiry are wrong. Once the clocks are right, run SEQ.CLOCK RESET."

  - name: a counter and a generator run out
    interval: 1m
    input_series:
      - series: incrd_key_exhaustion_seconds{job="incrd", instance="a"}
        values: 864000x40 3600x10 0x10
      - series: incrd_key_nearly_spent{job="incrd", instance="a"}
        values: 1x62
      - series: incrd_generator_exhaustion_seconds{job="incrd", instance="a"}
        values: 8640000x51 0x10
    alert_rule_test:
      - eval_time: 35m
        alertname: IncrdCounterNearlySpent
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "A counter has at most a tenth of its IDs left, within its MAX or its FORMAT's width."
              description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."
      - eval_time: 35m
        alertname: IncrdCounterRunningOut
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "A counter runs out, or outgrows its FORMAT's width, within 30 days at its present rate."
              description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."
      - {eval_time: 35m, alertname: IncrdCounterNearlyOut, exp_alerts: []}
      - eval_time: 50m
        alertname: IncrdCounterNearlyOut
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "A counter runs out, or outgrows its FORMAT's width, within a day at its present rate."
              description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one."
      - eval_time: 35m
        alertname: IncrdGeneratorRunningOut
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "A Snowflake generator that has been used runs out within a year."
              description: "The status page and the leader's log name it. Move its callers to a generator with a later EPOCH or more bits of time."
      - {eval_time: 50m, alertname: IncrdCounterRanOut, exp_alerts: []}
      - {eval_time: 50m, alertname: IncrdGeneratorRanOut, exp_alerts: []}
      - eval_time: 55m
        alertname: IncrdCounterRanOut
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "A counter has run out, or outgrows its FORMAT's width with its next ID."
              description: "SEQ.TOP EXHAUSTION and the leader's log name it. Raise its MAX or widen its {n:width}, or move to a new key and pause this one. Of a local key, the nodes may still have some IDs."
      - eval_time: 55m
        alertname: IncrdGeneratorRanOut
        exp_alerts:
          - exp_labels: {job: incrd, severity: critical}
            exp_annotations:
              summary: "A Snowflake generator that has been used has run out."
              description: "The status page and the leader's log name it. Move its callers to a generator with a later EPOCH or more bits of time. This alert ends 30 days after the generator did."
      - {eval_time: 55m, alertname: IncrdCounterNearlySpent, exp_alerts: []}
      - {eval_time: 55m, alertname: IncrdCounterRunningOut, exp_alerts: []}
      - {eval_time: 55m, alertname: IncrdCounterNearlyOut, exp_alerts: []}
      - {eval_time: 55m, alertname: IncrdGeneratorRunningOut, exp_alerts: []}

  - name: the leader checks its counters for a few minutes, and later for good
    interval: 1m
    input_series:
      - series: incrd_key_forecast_incomplete{job="incrd", instance="a"}
        values: 1x9 0x29 1x40
    alert_rule_test:
      - {eval_time: 60m, alertname: IncrdForecastIncomplete, exp_alerts: []}
      - eval_time: 75m
        alertname: IncrdForecastIncomplete
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "The leader has not finished checking the counters, so one may run out without an alert."
              description: "It starts again after each election and each change of a rule with a wide pattern. Look for a job that keeps changing rules."

  - name: a standby falls behind, as the leader sees it
    interval: 1m
    input_series:
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x30
      - series: incrd_is_leader{job="incrd", instance="b"}
        values: 0x30
      - series: incrd_standby_lag_seconds{job="incrd", instance="a"}
        values: 0x10 60+60x20
      - series: incrd_standby_lag_seconds{job="incrd", instance="b"}
        values: 9000x30
    alert_rule_test:
      - {eval_time: 15m, alertname: IncrdStandbyBehind, exp_alerts: []}
      - eval_time: 20m
        alertname: IncrdStandbyBehind
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "A standby is down or behind: it has not been seen up to date for 10m 0s."
              description: "Find it with incrd status, and check its log, its disk and its link."

  - name: backups stop in one cluster, and another has no schedule
    interval: 1m
    input_series:
      - series: incrd_backup_interval_seconds{job="incrd", cluster="x", instance="a"}
        values: 600x60
      - series: incrd_backup_last_success_timestamp_seconds{job="incrd", cluster="x", instance="a"}
        values: 0x10 600x50
      - series: incrd_backup_interval_seconds{job="incrd", cluster="x", instance="b"}
        values: 0x60
      - series: incrd_backup_last_success_timestamp_seconds{job="incrd", cluster="x", instance="b"}
        values: 0x60
      - series: incrd_backup_interval_seconds{job="incrd", cluster="y", instance="c"}
        values: 0x60
      - series: incrd_backup_last_success_timestamp_seconds{job="incrd", cluster="y", instance="c"}
        values: 0x60
    alert_rule_test:
      - {eval_time: 44m, alertname: IncrdBackupOverdue, exp_alerts: []}
      - eval_time: 50m
        alertname: IncrdBackupOverdue
        exp_alerts:
          - exp_labels: {job: incrd, cluster: x, severity: warning}
            exp_annotations:
              summary: "There has been no verified backup for twice --backup-every."
              description: "The leader's log has the cause. Check that every voter has --backup-to."

  - name: a few keys miss the cache, and later many
    interval: 1m
    input_series:
      - series: incrd_cache_overflows_total{job="incrd", instance="a"}
        values: 0+600x30 18600+60000x30
      - series: incrd_cache_overflows_total{job="incrd", instance="b"}
        values: 0x61
    alert_rule_test:
      - {eval_time: 30m, alertname: IncrdCacheFull, exp_alerts: []}
      - eval_time: 50m
        alertname: IncrdCacheFull
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "More keys are in use than the leader's cache holds."
              description: "The others need a commit for each ID. Give every voter more memory."

  - name: the keys near their limit, and then reach the leader's
    interval: 1m
    input_series:
      - series: incrd_keys{job="incrd", instance="a"}
        values: 70x9 90x19 100x30
      - series: incrd_keys_limit{job="incrd", instance="a"}
        values: 100x60
      - series: incrd_is_leader{job="incrd", instance="a"}
        values: 1x60
      - series: incrd_is_leader{job="incrd", instance="b"}
        values: 0x60
      - series: incrd_store_full{job="incrd", instance="a", cause="keys"}
        values: 0x29 1x30
      - series: incrd_store_full{job="incrd", instance="a", cause="disk"}
        values: 0x60
      - series: incrd_store_full{job="incrd", instance="b", cause="keys"}
        values: 1x60
    alert_rule_test:
      - {eval_time: 20m, alertname: IncrdKeysNearLimit, exp_alerts: []}
      - eval_time: 26m
        alertname: IncrdKeysNearLimit
        exp_alerts:
          - exp_labels: {job: incrd, severity: warning}
            exp_annotations:
              summary: "The store has over 80% of --max-keys."
              description: "Raise --max-keys on every voter, or delete keys. SEQ.TOKEN LIST shows who made them."
      - {eval_time: 29m, alertname: IncrdStoreFull, exp_alerts: []}
      - eval_time: 32m
        alertname: IncrdStoreFull
        exp_alerts:
          - exp_labels: {job: incrd, cause: keys, severity: critical}
            exp_annotations:
              summary: "The store has reached its limit on keys, and new keys are refused."
              description: "Raise --max-keys or enlarge the disks, or delete keys with SEQ.DROPALL. SEQ.TOKEN LIST shows who made them."

  - name: the store outgrows one disk, another is full, and a third cannot be measured
    interval: 1m
    input_series:
      - series: incrd_store_bytes{job="incrd", instance="a"}
        values: 70x9 85x20
      - series: incrd_store_limit_bytes{job="incrd", instance="a"}
        values: 100x30
      - series: incrd_disk_short{job="incrd", instance="b"}
        values: 0x9 1x20
      - series: incrd_store_bytes{job="incrd", instance="c"}
        values: 85x30
      - series: incrd_store_limit_bytes{job="incrd", instance="c"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: IncrdDiskFilling, exp_alerts: []}
      - eval_time: 16m
        alertname: IncrdDiskFilling
        exp_alerts:
          - exp_labels: {job: incrd, instance: a, severity: warning}
            exp_annotations:
              summary: "The store takes over 80% of what the disk of a has room for."
              description: "Enlarge the disk, or delete keys. The node ends if its disk fills before the others'."
          - exp_labels: {job: incrd, instance: b, severity: warning}
            exp_annotations:
              summary: "The store takes over 80% of what the disk of b has room for."
              description: "Enlarge the disk, or delete keys. The node ends if its disk fills before the others'."
