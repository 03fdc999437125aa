# A job for Parca's configuration. Parca asks for as many seconds as the interval has.
scrape_configs:
  - job_name: dwprof
    scrape_interval: 30s
    scrape_timeout: 45s
    authorization:
      credentials_file: /etc/dwprof/token
    static_configs:
      - targets: ["host.example:6060"]
    profiling_config:
      pprof_config:
        memory: { enabled: false }
        block: { enabled: false }
        goroutine: { enabled: false }
        mutex: { enabled: false }
