openapi: 3.0.3
info:
  title: borescope
  version: "1"
  license: {name: MIT}
  description: >-
    Put probes on running Go programs and read what they capture. Each operation's
    x-role is the least role that may call it: viewer, prober or admin; agent for
    agents alone; anyone for no token. Unknown request fields are refused by name.
    Clients must accept new fields and new values of enums.
servers: [{url: /api/v1}]
security: [{token: []}, {cookie: []}]
paths:
  /session:
    post:
      operationId: signIn
      x-role: anyone
      summary: Trade a token or a one-time code for a cookie, or a command line's code for its token
      security: []
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/SignIn"}}
      responses:
        "200": {description: Signed in, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: whoAmI
      x-role: viewer
      summary: Say who is calling
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      x-role: viewer
      summary: End the session and its streams
      responses:
        "204": {description: Signed out}
        default: {$ref: "#/components/responses/Problem"}
  /session/provider:
    get:
      operationId: getProvider
      x-role: anyone
      summary: Say whether people sign in through OpenID Connect
      security: []
      responses:
        "200": {description: "The provider, if any", content: {application/json: {schema: {type: object, properties: {issuer: {type: string}}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: startAtProvider
      x-role: anyone
      summary: Start a browser's sign-in. The provider sends it back to /login, with the code and the state for POST /session
      security: []
      responses:
        "200": {description: Where to go, content: {application/json: {schema: {type: object, required: [url], properties: {url: {type: string}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /session/codes:
    post:
      operationId: handOver
      x-role: viewer
      summary: Make a code that gives a command line the caller's identity. It works once, within five minutes
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [challenge], properties: {challenge: {type: string, description: "The SHA-256 of a verifier, in base64url"}}}
      responses:
        "201": {description: The code, content: {application/json: {schema: {type: object, required: [code], properties: {code: {type: string}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /agents:
    get:
      operationId: listAgents
      x-role: viewer
      summary: List the agents that are connected, or have gone within a day
      parameters:
        - {name: connected, in: query, schema: {type: boolean}, description: "Only those that are, or only those that are not"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/AgentList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /services:
    get:
      operationId: listServices
      x-role: viewer
      summary: List what runs
      parameters:
        - {$ref: "#/components/parameters/only_service"}
        - {$ref: "#/components/parameters/only_host"}
        - {$ref: "#/components/parameters/only_label"}
        - {$ref: "#/components/parameters/only_pid"}
        - {$ref: "#/components/parameters/only_build"}
        - {$ref: "#/components/parameters/only_namespace"}
        - {$ref: "#/components/parameters/only_workload"}
        - {$ref: "#/components/parameters/only_pod"}
        - {$ref: "#/components/parameters/only_pod_label"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/ServiceList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /processes:
    get:
      operationId: listProcesses
      x-role: viewer
      summary: List the processes that can be probed
      parameters:
        - {$ref: "#/components/parameters/only_service"}
        - {$ref: "#/components/parameters/only_host"}
        - {$ref: "#/components/parameters/only_label"}
        - {$ref: "#/components/parameters/only_pid"}
        - {$ref: "#/components/parameters/only_build"}
        - {$ref: "#/components/parameters/only_namespace"}
        - {$ref: "#/components/parameters/only_workload"}
        - {$ref: "#/components/parameters/only_pod"}
        - {$ref: "#/components/parameters/only_pod_label"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/ProcessList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/functions:
    get:
      operationId: listFunctions
      x-role: viewer
      summary: Search a build's functions
      parameters:
        - {$ref: "#/components/parameters/build"}
        - {$ref: "#/components/parameters/q"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/FunctionList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/files:
    get:
      operationId: listFiles
      x-role: viewer
      summary: Search a build's files
      parameters:
        - {$ref: "#/components/parameters/build"}
        - {$ref: "#/components/parameters/q"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/FileList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/lines:
    get:
      operationId: listLines
      x-role: viewer
      summary: List a file's probeable lines and their variables
      parameters:
        - {$ref: "#/components/parameters/build"}
        - {$ref: "#/components/parameters/file"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/LineList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/variables:
    get:
      operationId: listVariables
      x-role: viewer
      summary: Complete an expression at a place, or with no place over package variables
      parameters:
        - {$ref: "#/components/parameters/build"}
        - {name: function, in: query, schema: {type: string}, description: "A function; or give file and line"}
        - {name: file, in: query, schema: {type: string}, description: "A file"}
        - {name: line, in: query, schema: {type: integer}, description: "A line of it"}
        - {name: of, in: query, schema: {type: string}, description: "List the fields of this expression in place of the variables in scope"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/VariableList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/source:
    get:
      operationId: getSource
      x-role: viewer
      summary: Read a file's source
      parameters:
        - {$ref: "#/components/parameters/build"}
        - {$ref: "#/components/parameters/file"}
      responses:
        "200": {description: The text, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Source"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putSource
      x-role: admin
      summary: Add to a build's source, with the archive that borescope upload-source makes
      parameters:
        - {$ref: "#/components/parameters/build"}
      requestBody:
        required: true
        content:
          application/zip: {schema: {type: string, format: binary}}
      responses:
        "200": {description: All that the build now has, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/BuildSource"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{build}/debug:
    get:
      operationId: getDebug
      x-role: viewer
      summary: Say what became of a build's debug file
      parameters:
        - {$ref: "#/components/parameters/build"}
      responses:
        "200": {description: Its state, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/DebugFile"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putDebug
      x-role: admin
      summary: Supply debug info for a stripped build
      parameters:
        - {$ref: "#/components/parameters/build"}
      requestBody:
        required: true
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "200": {description: An agent proved that it belongs to the build, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/DebugFile"}}}}
        "202": {description: No agent runs the build yet; the first that does will check it, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/DebugFile"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /probes:
    post:
      operationId: createProbe
      x-role: prober
      summary: Place a probe
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: "Check it and attach nothing"}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Spec"}}
      responses:
        "201": {description: The probe, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Probe"}}}}
        "200": {description: What the probe would be; it has no id, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Probe"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listProbes
      x-role: viewer
      summary: List probes, newest first
      parameters:
        - {name: service, in: query, schema: {type: string}, description: "Only those whose target names this service"}
        - {name: namespace, in: query, schema: {type: string}, description: "Only those whose target names this namespace"}
        - {name: state, in: query, schema: {type: string}, description: "Only those in this state"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/ProbeList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}:
    get:
      operationId: getProbe
      x-role: viewer
      summary: Read a probe
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: The probe, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Probe"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchProbe
      x-role: prober
      summary: Edit, pause or extend a probe
      description: >-
        A JSON Merge Patch, so null restores a default. Naming ttl restarts it.
        Target, place and metric cannot change.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: dry_run, in: query, schema: {type: boolean}, description: "Check it and change nothing"}
        - {name: if_revision, in: query, schema: {type: integer}, description: "Answer 409 and change nothing, unless the probe is at this revision"}
      requestBody:
        required: true
        content:
          application/merge-patch+json: {schema: {$ref: "schemas.yaml#/components/schemas/Patch"}}
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Patch"}}
      responses:
        "200": {description: The probe, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Probe"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteProbe
      x-role: prober
      summary: Remove a probe and its snapshots
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "204": {description: Removed}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}/history:
    get:
      operationId: listHistory
      x-role: viewer
      summary: List who placed, changed and read a probe, newest first. A page may be short or empty and still have a next
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: "A page, with addresses only for an admin", content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}/instances:
    get:
      operationId: listInstances
      x-role: viewer
      summary: List a probe's state in each matching process
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/InstanceList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}/snapshots:
    get:
      operationId: listSnapshots
      x-role: viewer
      summary: List a probe's snapshots, newest first
      description: >-
        A page of large snapshots may hold fewer than limit, and a page of a search none at all; follow next.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/search"}
        - {$ref: "#/components/parameters/filter"}
        - {$ref: "#/components/parameters/view"}
        - {name: from, in: query, schema: {type: string}, description: "Start at the snapshot with this ID, unless there is a cursor"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/FoundList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}/groups:
    get:
      operationId: listGroups
      x-role: viewer
      summary: Sum up a probe's errors or panics by origin and type, the new and the most frequent first
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The groups
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "schemas.yaml#/components/schemas/Group"}}
                  partial: {type: boolean, description: "There were too many snapshots to count them all"}
        default: {$ref: "#/components/responses/Problem"}
  /probes/{id}/series:
    get:
      operationId: getSeries
      x-role: viewer
      summary: Read a metric probe's totals, across the fleet
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: The totals, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Aggregate"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /snapshots:
    get:
      operationId: listRelated
      x-role: viewer
      summary: List one request's snapshots across probes, oldest first
      description: >-
        Name the request by trace_id, or else by host, pid, goroutine and around.
      parameters:
        - {name: trace_id, in: query, schema: {type: string}, description: 32 hex digits}
        - {name: host, in: query, schema: {type: string}}
        - {name: pid, in: query, schema: {type: integer}}
        - {name: goroutine, in: query, schema: {type: integer}}
        - {name: around, in: query, schema: {type: string, format: date-time}, description: "Without it a trace is sought at any time, which is slower"}
        - {name: within, in: query, schema: {type: string}, description: "A duration, each side of around: 10m for a trace, 5s for a goroutine"}
        - {$ref: "#/components/parameters/view"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/RelatedList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /snapshots/{id}:
    get:
      operationId: getSnapshot
      x-role: viewer
      summary: Read a snapshot
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/view"}
      responses:
        "200": {description: The snapshot, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Snapshot"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /eval:
    post:
      operationId: evaluate
      x-role: prober
      summary: Read expressions over package variables, now
      description: "It attaches nothing and stops nothing. Of the limits, depth, items, string and instances apply"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/EvalRequest"}}
      responses:
        "200": {description: At least one process's values, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Evaluation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /goroutines:
    post:
      operationId: readGoroutines
      x-role: prober
      summary: Group the goroutines by stack and state, now
      description: "It attaches nothing and stops nothing. Of the limits, depth, items, string and instances apply"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/GoroutinesRequest"}}
      responses:
        "200": {description: At least one process's goroutines, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Goroutines"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /stream:
    get:
      operationId: stream
      x-role: viewer
      summary: Follow probes over a WebSocket
      parameters:
        - {name: probe, in: query, schema: {type: string}, description: "Follow this probe; without it all of them"}
        - {name: snapshots, in: query, schema: {type: boolean}, description: "Whether to send snapshots; true by default"}
        - {$ref: "#/components/parameters/search"}
        - {$ref: "#/components/parameters/filter"}
      responses:
        "101": {description: Each text message is one frame, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/StreamFrame"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /tokens:
    post:
      operationId: createToken
      x-role: admin
      summary: Make a token
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "schemas.yaml#/components/schemas/NewToken"}}
      responses:
        "201": {description: The token with its secret, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTokens
      x-role: admin
      summary: List tokens
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/TokenList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /tokens/{id}:
    delete:
      operationId: deleteToken
      x-role: admin
      summary: Revoke a token and end its sessions and sockets
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "204": {description: Revoked}
        default: {$ref: "#/components/responses/Problem"}
  /audit:
    get:
      operationId: listAudit
      x-role: admin
      summary: Read the audit log, newest first. A page may be short or empty and still have a next
      parameters:
        - {name: probe, in: query, schema: {type: string}, description: "A probe's id"}
        - {name: actor, in: query, schema: {type: string}, description: "The name or the id of a person or a token"}
        - {name: action, in: query, schema: {type: string}, description: "An action, such as probe.create, or its kind, such as probe"}
        - {name: since, in: query, schema: {type: string}, description: "A duration such as 2h, a date in UTC, or an RFC 3339 time"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "schemas.yaml#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /backup:
    get:
      operationId: backup
      x-role: admin
      summary: Download a consistent copy of the store
      responses:
        "200": {description: A store file, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      x-role: viewer
      summary: Read the Prometheus metrics of the server and of metric probes
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      operationId: openapi
      x-role: viewer
      summary: Read this document
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /agent/connect:
    get:
      operationId: agentConnect
      x-role: agent
      summary: Connect as an agent
      responses:
        "101": {description: The agent protocol}
        default: {$ref: "#/components/responses/Problem"}
  /agent/debug/{id}:
    get:
      operationId: agentDebug
      x-role: agent
      summary: Fetch a debug file that the server offered
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: The file, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    cookie: {type: apiKey, in: cookie, name: borescope_session}
  parameters:
    search: {name: q, in: query, schema: {type: string}, description: "Only snapshots with all these words and comparisons, in any letter case, as in: timeout Country=UK qty>3"}
    filter: {name: filter, in: query, schema: {type: array, items: {type: string}}, description: 'Only snapshots with this whole value at this whole path, or with != another, as in: to.Address.Country == "UK"'}
    only_service: {name: service, in: query, schema: {type: string}, description: "Only the processes of this service"}
    only_host: {name: host, in: query, schema: {type: string}, description: "Only on this host"}
    only_label: {name: label, in: query, schema: {type: array, items: {type: string}}, description: "Only where the agent has this KEY=VALUE"}
    only_pid: {name: pid, in: query, schema: {type: integer}, description: "Only with this pid"}
    only_build: {name: build, in: query, schema: {type: string}, description: "Only of the build whose hash starts so"}
    only_namespace: {name: namespace, in: query, schema: {type: string}, description: "Only in this namespace"}
    only_workload: {name: workload, in: query, schema: {type: string}, description: "Only in this workload"}
    only_pod: {name: pod, in: query, schema: {type: string}, description: "Only in this pod"}
    only_pod_label: {name: pod_label, in: query, schema: {type: array, items: {type: string}}, description: "Only in pods with this KEY=VALUE"}
    id: {name: id, in: path, required: true, schema: {type: string}}
    build: {name: build, in: path, required: true, schema: {type: string}, description: "The executable's SHA-256, in hex"}
    file: {name: file, in: query, required: true, schema: {type: string}, description: A path that ends like one file of the build}
    q: {name: q, in: query, schema: {type: string}, description: "A fuzzy name or a pasted place; own code ranks first"}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: "100 by default; 1,000 for lines and variables"}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The next of the page before}
    view: {name: view, in: query, schema: {type: string, enum: [whole, brief]}, description: "With brief, each variable has only its name, its type and one line of Go-like text as its display"}
  responses:
    Problem: {description: Why not, content: {application/problem+json: {schema: {$ref: "schemas.yaml#/components/schemas/Problem"}}}}
