# A server and an agent on one host. docs/deploy.md says how to start them.
name: borescope

x-common: &common
  image: borescope
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  server:
    <<: *common
    build: ..
    # Clear text goes no further than this file's network and the host's loopback.
    command: [server, "--listen=:7070", --insecure-http]
    ports: ["127.0.0.1:7070:7070"]
    user: "65532:65532"
    environment:
      BORESCOPE_TOKEN: ${BORESCOPE_TOKEN:?set it to a long random secret}
      BORESCOPE_AGENT_TOKEN: ${BORESCOPE_AGENT_TOKEN:?set it to another long random secret}
    security_opt: [no-new-privileges=true]
    volumes: ["server:/data"]

  agent:
    <<: *common
    pull_policy: never
    depends_on: [server]
    command: [agent, "--server=http://server:7070", --insecure-http]
    user: "0:0"
    pid: host
    uts: host
    cgroup: host
    # Before Linux 6.10 and its backports, add SYS_ADMIN.
    cap_add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
    environment:
      BORESCOPE_AGENT_TOKEN: ${BORESCOPE_AGENT_TOKEN:?set it to another long random secret}
      BORESCOPE_SELECT: ${BORESCOPE_SELECT:?name the processes that may be probed, as in exe=/app/shop}
    # The default profiles keep a container from reading any process outside it.
    security_opt: [no-new-privileges=true, apparmor=unconfined, label=disable]
    volumes: ["agent:/data"]

volumes:
  server:
  agent:
