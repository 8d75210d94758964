version: 1
name: spring
to: 1.30
accept: [Drain-Blocked]
stages:
  - {name: canary, pools: ["ionos/prod/canary"], soak: 2h, allowGrowth: true, headroom: 1}
  - name: production
    clusters: ["eks/prod-*"]
    where: label:env=prod
    exclude: ["eks/prod-eu/gpu"]
    parallel: 2
    approval: true
    window: {days: [Tue, wednesday], from: "09:00", to: "16:00", zone: Europe/Berlin}
