# Prometheus alert rules for Agent Guard.  docs/monitoring.md gives each one's cure.

groups:
  - name: agent-guard
    rules:
      - alert: AgentGuardRedisDown
        expr: agent_guard_redis_up == 0 unless agent_guard_secret_mismatch == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis."

      - alert: AgentGuardSecretMismatch
        expr: agent_guard_secret_mismatch == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has another agent_secret than its fleet."

      - alert: AgentGuardRecordsUnavailable
        expr: agent_guard_redis_records_up == 0 and agent_guard_redis_up == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} reaches Redis, but cannot trust it with records."

      - alert: AgentGuardWritesRefused
        expr: rate(agent_guard_idempotency_requests_total{status="unavailable",mode="on"}[2m]) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} answers keyed writes with 503."

      - alert: AgentGuardOutcomeUnknown
        expr: increase(agent_guard_idempotency_outcomes_total{outcome="unknown"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "A write through {{ $labels.instance }} may or may not have run."

      - alert: AgentGuardLogLosingRecords
        expr: increase(agent_guard_log_lost_records_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write its log."

      - alert: AgentGuardCountingAlone
        expr: rate(agent_guard_limit_decisions_total{by="fallback"}[2m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} decides limits without Redis."

      - alert: AgentGuardListStale
        expr: count without (source) (agent_guard_list_age_seconds > 3 * 86400)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has not renewed {{ $value }} of its lists for 3 days."

      - alert: AgentGuardListMissing
        expr: count without (source) (agent_guard_list_age_seconds == -1)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has never fetched {{ $value }} of its lists."

      # A share, because any client can send a forwarding header.
      - alert: AgentGuardRealipMissing
        expr: >-
          rate(agent_guard_realip_missing_total[10m])
          > 0.2 * sum without (class, action, mode) (rate(agent_guard_requests_total[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} seems to be behind a proxy that realip does not know."

      - alert: AgentGuardBrowsersRefused
        expr: >-
          sum by (job) (rate(agent_guard_requests_total{class="browser",action=~"deny|hide|mask",mode="on"}[10m]))
          > 0.05 * sum by (job) (rate(agent_guard_requests_total{class="browser",mode="on"}[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Rules refuse over 5% of the requests of browsers."

      - alert: AgentGuardNotificationsLost
        expr: increase(agent_guard_notifications_total{result="failed"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has given up a post to its webhook."

      - alert: AgentGuardApprovalsRefused
        expr: increase(agent_guard_approval_requests_total{status=~"queue_full|unavailable",mode="on"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not put a request up for approval: {{ $labels.status }}."

      - alert: AgentGuardSandboxesRefused
        expr: increase(agent_guard_sandbox_requests_total{result=~"full|unavailable"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not give an agent a sandbox: {{ $labels.result }}."

      - alert: AgentGuardLockdown
        expr: max by (job) (agent_guard_bans{kind="lockdown"}) > 0
        labels: { severity: warning }
        annotations:
          summary: "A lockdown is in force."

      - alert: AgentGuardBansNotShared
        expr: agent_guard_bans_unshared > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A change of lockdown or blocks on {{ $labels.instance }} has not reached the fleet."

      - alert: AgentGuardBansNotSaved
        expr: agent_guard_bans_unsaved == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot save its lockdown and blocks."
