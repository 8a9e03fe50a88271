components:
  schemas:
    State: {type: string, enum: [pending, active, paused, done, expired, failed]}
    Role: {type: string, enum: [viewer, prober, admin, agent]}
    Problem:
      description: "An RFC 9457 problem"
      type: object
      required: [title, status, code, detail, suggestions]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {type: string}
        detail: {type: string}
        suggestions: {type: array, items: {type: string}, description: "Places or names that would work"}
        field: {type: string, description: "The part of the request at fault"}
        column: {type: integer, description: "The character within it, from 1"}
    Note:
      type: object
      required: [code, reason]
      properties: {code: {type: string}, reason: {type: string}}
    Target:
      description: "At least one field; all must match"
      type: object
      properties:
        service: {type: string}
        host: {type: string}
        labels: {type: object, additionalProperties: {type: string}, description: "Of the host's agent"}
        pid: {type: integer}
        build: {type: string, description: "A build's SHA-256 in hex, or its first 7 digits or more"}
        namespace: {type: string}
        workload: {type: string}
        pod: {type: string}
        pod_labels: {type: object, additionalProperties: {type: string}}
    Limits:
      type: object
      properties:
        rate: {type: number, description: "Snapshots a second in each process: 1, up to 10,000"}
        burst: {type: integer, description: "5, up to 10,000"}
        snapshots: {type: integer, description: "In all, across the fleet: 1,000, up to a million"}
        depth: {type: integer, description: "Pointers followed: 3, up to 32"}
        items: {type: integer, description: "Elements of a collection: 100, up to 10,000"}
        string: {type: integer, description: "Bytes of a string: 256, up to 32,768"}
        frames: {type: integer, description: "Callers whose variables are captured: 3 with on, else 0; up to 16"}
        cpu_budget: {type: number, description: "Percent of a core in each process, up to the cap of its agent"}
        instances: {type: integer, description: "The most processes to attach to at once"}
        fleet_rate: {type: number, description: "Snapshots a second, across the fleet"}
    Spec:
      description: "A probe as it is asked for. Its place is function, or file and line, or function_pattern. With on, it needs none"
      type: object
      required: [target]
      properties:
        target: {$ref: "#/components/schemas/Target"}
        function: {type: string}
        file: {type: string}
        line: {type: integer}
        function_pattern: {type: string}
        at: {type: string, enum: [call, entry]}
        "on": {type: string, enum: [error, panic], description: "Makes a hit the birth of an error, or a panic. The rate is then for each origin"}
        allow: {type: array, items: {type: string, enum: [no_target, inlined, already_traced]}}
        when: {type: string}
        watch: {type: array, items: {type: string}}
        log: {type: string}
        metric: {$ref: "#/components/schemas/Metric"}
        within: {$ref: "#/components/schemas/Within"}
        record: {$ref: "#/components/schemas/Record"}
        limits: {$ref: "#/components/schemas/Limits"}
        ttl: {type: string, description: "A duration, such as 90s, 30 min or 7d: 1h by default"}
        paused: {type: boolean}
    Record:
      description: "Makes each snapshot of a function the steps of one call. With neither field, it means lines, and calls to depth 2"
      type: object
      properties:
        lines: {type: boolean, description: "The lines that ran, with what each assigned"}
        calls: {type: integer, minimum: 0, maximum: 8, description: "How deep its callees are recorded"}
    Within:
      description: "Limits a probe to the calls of a function that met a condition at entry, and to the goroutines that they start"
      type: object
      required: [function]
      properties:
        function: {type: string}
        when: {type: string, description: "An expression over that function's arguments"}
    Metric:
      description: "Makes a probe aggregate its hits, and take no snapshots"
      type: object
      required: [name]
      properties:
        name: {type: string, description: "Letters, digits and underscores"}
        value: {type: string, description: "An integer expression or duration(), for a histogram; without it, a count"}
        by: {type: string, description: "An expression with a series for each of its first 100 values"}
    Series:
      type: object
      required: [by, count, sum]
      properties:
        by: {type: string}
        other: {type: boolean, description: "All the values of by that have no series of their own"}
        count: {type: integer}
        sum: {type: number}
        buckets:
          description: "Those with hits, ascending, and not cumulative. Each ends at a power of two, or at 0"
          type: array
          items: {type: object, required: [up_to, count], properties: {up_to: {type: number}, count: {type: integer}}}
    Aggregate:
      description: "A metric probe's totals since it was made"
      type: object
      required: [name, kind, time, coverage, armed_seconds, active_seconds, calls, cut_short, items]
      properties:
        name: {type: string}
        kind: {type: string, enum: [count, histogram]}
        unit: {type: string, enum: [ns]}
        time: {type: string, format: date-time}
        coverage: {type: number, description: "Armed time over active time; below 1, the series are a sample"}
        armed_seconds: {type: number}
        active_seconds: {type: number}
        calls: {$ref: "#/components/schemas/Calls"}
        cut_short: {type: integer, description: "Hits whose return was not seen, counted with the time that they are known to have taken"}
        items: {type: array, items: {$ref: "#/components/schemas/Series"}, description: "The largest first, and other last"}
    Patch:
      type: object
      properties:
        at: {type: string, enum: [call, entry, null], nullable: true}
        allow: {type: array, items: {type: string, enum: [no_target, inlined, already_traced]}, nullable: true}
        when: {type: string, nullable: true}
        watch: {type: array, items: {type: string}, nullable: true}
        log: {type: string, nullable: true}
        within: {type: object, nullable: true, properties: {function: {type: string}, when: {type: string, nullable: true}}}
        record: {type: object, nullable: true, properties: {lines: {type: boolean}, calls: {type: integer}}}
        limits:
          description: "As in Limits. A null restores one default, or all"
          type: object
          nullable: true
          properties:
            rate: {type: number, nullable: true}
            burst: {type: integer, nullable: true}
            snapshots: {type: integer, nullable: true}
            depth: {type: integer, nullable: true}
            items: {type: integer, nullable: true}
            string: {type: integer, nullable: true}
            frames: {type: integer, nullable: true}
            cpu_budget: {type: number, nullable: true}
            instances: {type: integer, nullable: true}
            fleet_rate: {type: number, nullable: true}
        ttl: {type: string, nullable: true, description: "A duration, such as 90s, 30 min or 7d: 1h by default"}
        paused: {type: boolean, nullable: true}
    Counts:
      type: object
      required: [hits, filtered, unevaluated, rate_limited, dropped, stored]
      properties:
        hits: {type: integer}
        filtered: {type: integer}
        unevaluated: {type: integer}
        rate_limited: {type: integer}
        dropped: {type: integer}
        stored: {type: integer}
    Calls:
      description: "How often the place ran while the probe was active, armed or not"
      type: object
      required: [at_least]
      properties:
        at_least: {type: integer}
        at_most: {type: integer, description: "Left out when nothing bounds it"}
    Diagnosis:
      description: "The first thing between the present revision's hits and the user, and what to do. Its numbers are revision_counts"
      type: object
      required: [code, text, trouble]
      properties:
        code:
          type: string
          enum: [ok, dry_run, paused, expired, done, attaching, no_process, agent_gone, failed, partly_failed, waiting, unevaluated, dropped, sampled, never_true, undecided, rate_limited]
        text: {type: string, description: "Worded for the caller's role"}
        trouble: {type: boolean, description: "Something needs mending"}
    Status:
      type: object
      required: [state, diagnosis, counts, revision_counts, calls, removed, coverage, hit_rate, cpu_seconds]
      properties:
        state: {$ref: "#/components/schemas/State"}
        counts: {$ref: "#/components/schemas/Counts"}
        diagnosis: {$ref: "#/components/schemas/Diagnosis"}
        hosts_gone: {type: integer, description: "Hosts that ran its target, and whose agents have gone since it was placed"}
        revision_counts: {$ref: "#/components/schemas/Counts"}
        calls: {$ref: "#/components/schemas/Calls"}
        removed: {type: integer, description: "How many of the stored snapshots retention has removed"}
        coverage: {type: number, description: "Armed time over active time"}
        hit_rate: {type: number, description: "Hits a second, had it always been armed"}
        cpu_seconds: {type: number, description: "Spent in its targets"}
        last_unevaluated: {type: string, description: "Why the present condition last could not be read"}
        sampled: {type: array, items: {type: string}, description: "A few of the places that are armed only part of the time, while the rest stays armed"}
    Skipped:
      type: object
      required: [function, code, reason]
      properties: {function: {type: string}, code: {type: string}, reason: {type: string}}
    Cost:
      description: "An estimate of one hit"
      type: object
      required: [miss_ns, snapshot_ns]
      properties: {miss_ns: {type: integer}, snapshot_ns: {type: integer}}
    Probe:
      allOf:
        - {$ref: "#/components/schemas/Spec"}
        - {$ref: "#/components/schemas/Status"}
        - type: object
          required: [id, revision, owner, created_at, expires_at, warnings, skipped]
          properties:
            id: {type: string}
            revision: {type: integer}
            owner: {type: string}
            created_at: {type: string, format: date-time}
            expires_at: {type: string, format: date-time}
            warnings: {type: array, items: {$ref: "#/components/schemas/Note"}}
            skipped: {type: array, items: {$ref: "#/components/schemas/Skipped"}, description: "In a list of probes, only the first of each code"}
            skipped_counts: {type: object, additionalProperties: {type: integer}, description: "How many functions were skipped, by code"}
            cost: {$ref: "#/components/schemas/Cost"}
    Instance:
      type: object
      required: [host, pid, build, state, armed]
      properties:
        host: {type: string}
        pid: {type: integer}
        build: {type: string}
        state: {$ref: "#/components/schemas/State"}
        armed: {type: boolean}
        namespace: {type: string}
        workload: {type: string, description: "What made its pod, or else the pod itself"}
        workload_kind: {type: string, description: "Such as Deployment"}
        pod: {type: string}
        container: {type: string}
        code: {type: string}
        reason: {type: string}
    Frame:
      type: object
      required: [function, file, line, inlined]
      properties:
        function: {type: string}
        file: {type: string}
        line: {type: integer}
        inlined: {type: boolean}
        unnamed: {type: boolean, description: "It is not the executable's Go code, and function says what it is"}
        address: {type: string, description: "Of an unnamed frame, if that is known"}
        variables: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "Its arguments and then its locals, where they were asked for"}
        unavailable: {$ref: "#/components/schemas/Note"}
    Occurrences:
      type: object
      required: [count, first_seen, last_seen]
      properties:
        count: {type: integer, description: "Stored snapshots, and their repeats"}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
    Group:
      description: "A probe's stored errors or panics that have one origin and one type"
      allOf:
        - {$ref: "#/components/schemas/Occurrences"}
        - type: object
          required: [function, file, line, type, text, snapshot, snapshots, new, builds]
          properties:
            function: {type: string}
            file: {type: string}
            line: {type: integer}
            type: {type: string}
            text: {type: string, description: "Of the newest, if that is known"}
            snapshot: {type: string, description: "The ID of the newest"}
            snapshots: {type: integer}
            new: {type: boolean, description: "Only the target's newest build has this type in this function, though the probe has run in others"}
            builds:
              type: array
              items:
                allOf:
                  - {$ref: "#/components/schemas/Occurrences"}
                  - {type: object, required: [build], properties: {build: {type: string}}}
    Value:
      type: object
      properties:
        name: {type: string}
        type: {type: string}
        kind: {type: string}
        value: {type: string}
        base64: {type: string, description: "In place of value, for contents that are not UTF-8"}
        address: {type: string}
        cycle: {type: boolean}
        nil: {type: boolean}
        is_error: {type: boolean, description: "Marks a result of another type than error, such as *MyError, that is a failure unless it is nil"}
        key: {$ref: "#/components/schemas/Value"}
        children: {type: array, items: {$ref: "#/components/schemas/Value"}}
        synthetic: {type: boolean, description: "Its kind and children are what the value means, and not the fields of its type"}
        len: {type: integer}
        cap: {type: integer}
        closed: {type: boolean}
        truncated: {type: boolean}
        display: {type: string}
        chain: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "The errors that an error wraps"}
        initial: {$ref: "#/components/schemas/Value", description: "Beside `unproven`: the value with which it was passed or declared"}
        declared_at: {type: integer, description: "On an `initial` value: the line of that declaration"}
        unavailable: {$ref: "#/components/schemas/Note"}
    Snapshot:
      type: object
      required: [id, probe, revision, time, service, host, pid, build, function, file]
      properties:
        id: {type: string}
        probe: {type: string}
        revision: {type: integer}
        time: {type: string, format: date-time}
        namespace: {type: string}
        workload: {type: string, description: "What made its pod, or else the pod itself"}
        workload_kind: {type: string, description: "Such as Deployment"}
        pod: {type: string}
        container: {type: string}
        service: {type: string}
        host: {type: string}
        pid: {type: integer}
        build: {type: string}
        goroutine: {type: integer}
        function: {type: string}
        file: {type: string}
        line: {type: integer}
        stack: {type: array, items: {$ref: "#/components/schemas/Frame"}}
        stack_truncated: {type: boolean}
        args: {type: array, items: {$ref: "#/components/schemas/Value"}}
        locals: {type: array, items: {$ref: "#/components/schemas/Value"}}
        results: {type: array, items: {$ref: "#/components/schemas/Value"}}
        watches: {type: array, items: {$ref: "#/components/schemas/Value"}}
        message: {type: string}
        outcome: {type: string, enum: [returned, panicked, unfinished]}
        duration_ns: {type: integer}
        return_line: {type: integer}
        entry_unseen: {type: boolean, description: "The call was first seen as it failed, so it has no duration"}
        error: {$ref: "#/components/schemas/Value"}
        recovered: {type: boolean, description: "With on panic; left out if the process ended first"}
        repeats: {type: integer, description: "Hits of the same origin that the rate has left out since its last snapshot"}
        panic: {$ref: "#/components/schemas/Value"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Of a recording, in order"}
        steps_truncated: {type: boolean, description: "The recording lacks its end, or a goroutine's"}
        steps_cut: {$ref: "#/components/schemas/Note"}
        unseen: {type: array, items: {$ref: "#/components/schemas/UnseenLines"}}
        traps_ns: {type: integer, description: "What the recording's own traps took, which is taken out of every other time"}
        trace_id: {type: string}
        span_id: {type: string}
    Step:
      description: "A line that ran or, with call, a call that the line made"
      type: object
      required: [line, at_ns]
      properties:
        line: {type: integer}
        at_ns: {type: integer, description: "Since the recorded call began"}
        changed: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "What the line assigned, as it was afterwards"}
        call: {$ref: "#/components/schemas/Call"}
        declared: {type: array, items: {type: string}, description: "The names in changed that are new, and hide any other until they are left"}
        left: {type: array, items: {type: string}, description: "The declared variables whose scope ended just before this step"}
        round: {type: integer, description: "From 1: a loop's line is a step at the start of each round"}
        skipped: {$ref: "#/components/schemas/SkippedSteps"}
    SkippedSteps:
      description: "The part of a long loop that is left out just before a step"
      type: object
      required: [steps]
      properties:
        rounds: {type: integer}
        steps: {type: integer}
    Call:
      description: "A callee of a recorded call"
      type: object
      required: [function, file, outcome, duration_ns]
      properties:
        function: {type: string}
        file: {type: string}
        line: {type: integer}
        goroutine: {type: integer}
        go: {type: boolean, description: "The step started a goroutine for it"}
        inlined: {type: boolean}
        args: {type: array, items: {$ref: "#/components/schemas/Value"}}
        results: {type: array, items: {$ref: "#/components/schemas/Value"}}
        outcome: {type: string, enum: [returned, panicked, unfinished]}
        panic: {$ref: "#/components/schemas/Value"}
        duration_ns: {type: integer}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Left out if it was not stepped into"}
        steps_truncated: {type: boolean}
    UnseenLines:
      description: "Lines that are no step of a recording, even if they ran"
      type: object
      required: [function, file, reason]
      properties:
        function: {type: string}
        file: {type: string}
        lines: {type: array, items: {type: integer}, description: "Left out for all of them"}
        reason: {type: string}
    StreamFrame:
      description: "ready comes first; gap says that frames were lost"
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [ready, snapshot, status, gap]}
        probe: {type: string}
        snapshot: {$ref: "#/components/schemas/Snapshot"}
        status: {$ref: "#/components/schemas/Status"}
        revision: {type: integer, description: "With status: the revision that it is of"}
        expires_at: {type: string, format: date-time, description: "With status"}
        deleted: {type: boolean, description: "With status: the probe is gone"}
        lost: {type: integer, description: "With gap: how many frames, if that is known"}
    Process:
      type: object
      required: [host, pid, service, build, go_version, debug_info]
      properties:
        host: {type: string}
        pid: {type: integer}
        service: {type: string, description: "Empty while it depends on a pod that is not yet known"}
        build: {type: string}
        go_version: {type: string}
        debug_info: {type: boolean}
        executable: {type: string}
        started_at: {type: string, format: date-time}
        container_id: {type: string}
        pod_uid: {type: string}
        namespace: {type: string}
        workload: {type: string, description: "What made its pod, or else the pod itself"}
        workload_kind: {type: string, description: "Such as Deployment"}
        pod: {type: string}
        container: {type: string}
        pod_labels: {type: object, additionalProperties: {type: string}}
        unavailable: {$ref: "#/components/schemas/Note"}
    Agent:
      type: object
      required: [name, labels, cpu_budget, connected, connected_at, cpu_seconds, processes, instances, indexing, spool_bytes]
      properties:
        name: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        version: {type: string}
        kernel: {type: string}
        arch: {type: string}
        cpu_budget: {type: number}
        connected: {type: boolean}
        connected_at: {type: string, format: date-time}
        last_seen: {type: string, format: date-time, description: "Of one that has gone"}
        cpu_seconds: {type: number, description: "Spent in its targets by the probes that exist"}
        processes: {type: integer}
        instances: {type: integer}
        unprobeable: {type: array, items: {$ref: "#/components/schemas/Process"}}
        indexing: {type: integer, description: "Builds that it is still reading"}
        spool_bytes: {type: integer}
        needs_upgrade: {type: boolean, description: "It is too old for this server, and gets no probes"}
        problem: {type: string}
        unidentified: {type: integer, description: "Processes that it cannot read, or whose pods it does not know; its problem says why"}
    Build:
      type: object
      required: [build, go_version, debug_info, processes]
      properties: {build: {type: string}, go_version: {type: string}, debug_info: {type: boolean}, processes: {type: integer}}
    Service:
      type: object
      required: [name, processes, hosts, builds]
      properties:
        name: {type: string}
        processes: {type: integer}
        hosts: {type: array, items: {type: string}}
        builds: {type: array, items: {$ref: "#/components/schemas/Build"}, description: "The most recently started first"}
        workloads: {type: array, items: {$ref: "#/components/schemas/Workload"}, description: "By namespace and name"}
    Workload:
      type: object
      required: [namespace, name, kind, processes]
      properties: {namespace: {type: string}, name: {type: string}, kind: {type: string}, processes: {type: integer}}
    Function:
      type: object
      required: [name, file, line, probeable, own]
      properties:
        name: {type: string}
        file: {type: string}
        line: {type: integer}
        probeable: {type: boolean}
        own: {type: boolean}
        code: {type: string}
        reason: {type: string}
        suggestions: {type: array, items: {type: string}}
        inlined_calls: {type: integer}
        wrapper: {type: boolean}
    File:
      type: object
      required: [file, own]
      properties: {file: {type: string}, own: {type: boolean}, line: {type: integer, description: "If the query named one"}}
    Variable:
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string}
        unavailable: {$ref: "#/components/schemas/Note"}
        initial: {type: boolean, description: "It is unproven, and its first value can be read"}
    Line:
      type: object
      required: [line, function, variables]
      properties: {line: {type: integer}, function: {type: string}, variables: {type: array, items: {$ref: "#/components/schemas/Variable"}}}
    Source:
      type: object
      required: [file, text, origin]
      properties: {file: {type: string}, text: {type: string}, origin: {type: string}, warning: {type: string, description: "Why the text may not be what was built"}}
    BuildSource:
      type: object
      required: [build, files, size]
      properties: {build: {type: string}, files: {type: integer}, size: {type: integer, description: "Bytes, compressed"}}
    DebugFile:
      type: object
      required: [build, sha256, size, verified]
      properties: {build: {type: string}, sha256: {type: string}, size: {type: integer}, verified: {type: boolean}, refused: {type: string}}
    SignIn:
      description: "A token, or a code"
      type: object
      properties:
        token: {type: string}
        code: {type: string}
        state: {type: string, description: "With a code from the provider"}
        verifier: {type: string, description: "With a code from /session/codes"}
    Caller:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        services: {type: array, items: {type: string}}
        namespaces: {type: array, items: {type: string}}
        expires_at: {type: string, format: date-time}
        token: {type: string, description: "The secret of a command line's session, shown once"}
    NewToken:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        ttl: {type: string, description: "A duration, such as 12h or 90d. Without it the token does not expire"}
        services: {type: array, items: {type: string}, description: "The only services that a viewer or a prober may see"}
        namespaces: {type: array, items: {type: string}, description: "The only Kubernetes namespaces, likewise"}
        host: {type: string, description: "The only name that an agent may take"}
    Token:
      type: object
      required: [id, name, role, created_at]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        services: {type: array, items: {type: string}}
        namespaces: {type: array, items: {type: string}}
        host: {type: string}
        subject: {type: string, description: "Only of a person who is signed in: the provider's id for them"}
        token: {type: string, description: "The secret, shown once"}
    Event:
      type: object
      required: [time, actor, token, action]
      properties:
        time: {type: string, format: date-time}
        actor: {type: string}
        token: {type: string, description: "The id of the token"}
        address: {type: string}
        action: {type: string}
        object: {type: string}
        detail: {type: string}
    Page: {type: object, properties: {next: {type: string, description: Absent on the last page}}}
    AgentList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Agent"}}}}]}
    ServiceList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Service"}}}}]}
    ProcessList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Process"}}}}]}
    FunctionList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Function"}}}}]}
    FileList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/File"}}}}]}
    LineList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Line"}}}}]}
    VariableList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Variable"}}}}]}
    ProbeList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Probe"}}}}]}
    InstanceList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Instance"}}}}]}
    SnapshotList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}}}]}
    FoundList:
      allOf:
        - {$ref: "#/components/schemas/SnapshotList"}
        - type: object
          properties:
            searched: {type: integer, description: "With q or filter: how many snapshots were read for this page"}
            undecided: {type: integer, description: "Of those, how many lacked a value that is compared, or had it cut"}
    RelatedList: {allOf: [{$ref: "#/components/schemas/SnapshotList"}, {type: object, properties: {partial: {type: boolean, description: "The search was cut short, so there may be more"}}}]}
    TokenList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Token"}}}}]}
    EventList: {allOf: [{$ref: "#/components/schemas/Page"}, {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Event"}}}}]}
    EvalRequest:
      type: object
      required: [target, expressions]
      properties:
        target: {$ref: "#/components/schemas/Target"}
        expressions: {type: array, items: {type: string}, description: "1 to 32, over package variables. A bare name is one of package main"}
        limits: {$ref: "#/components/schemas/Limits"}
    GoroutinesRequest:
      type: object
      required: [target]
      properties:
        target: {$ref: "#/components/schemas/Target"}
        function_pattern: {type: string, description: "An RE2 pattern that a function on the stack must match"}
        examples: {type: integer, description: "Of each group: 1, up to 10"}
        limits: {$ref: "#/components/schemas/Limits"}
    ProcessID:
      type: object
      required: [host, pid]
      properties: {host: {type: string}, pid: {type: integer}}
    Looked:
      allOf:
        - {$ref: "#/components/schemas/ProcessID"}
        - type: object
          required: [service, build]
          properties:
            service: {type: string}
            build: {type: string}
            namespace: {type: string}
            workload: {type: string}
            workload_kind: {type: string}
            pod: {type: string}
            container: {type: string}
    Look:
      type: object
      required: [time, missing, warnings]
      properties:
        time: {type: string, format: date-time}
        missing:
          description: "The target's processes that gave no answer, and why"
          type: array
          items: {allOf: [{$ref: "#/components/schemas/Looked"}, {$ref: "#/components/schemas/Note"}]}
        warnings: {type: array, items: {$ref: "#/components/schemas/Note"}}
    Evaluation:
      allOf:
        - {$ref: "#/components/schemas/Look"}
        - type: object
          required: [items, answers]
          properties:
            items:
              description: "By host and pid. Each has a value for each expression"
              type: array
              items:
                allOf:
                  - {$ref: "#/components/schemas/Looked"}
                  - {type: object, required: [values], properties: {values: {type: array, items: {$ref: "#/components/schemas/Value"}}}}
            answers:
              description: "One for each expression"
              type: array
              items:
                type: object
                required: [expression, groups]
                properties:
                  expression: {type: string}
                  groups:
                    description: "Indexes into items, of those whose values show as equal but for addresses; the largest group first"
                    type: array
                    items: {type: array, items: {type: integer}}
    GoroutineCounts:
      description: "The total is the sum of the others and of the groups' counts"
      type: object
      required: [total, unmatched, moved, omitted]
      properties:
        total: {type: integer}
        unmatched: {type: integer, description: "By the pattern"}
        moved: {type: integer, description: "Their stacks never stood still"}
        omitted: {type: integer, description: "In groups that the answer has no room for"}
    Goroutines:
      allOf:
        - {$ref: "#/components/schemas/Look"}
        - {$ref: "#/components/schemas/GoroutineCounts"}
        - type: object
          required: [items, waits, processes]
          properties:
            items: {type: array, items: {$ref: "#/components/schemas/GoroutineGroup"}, description: "The largest first; up to 1,000"}
            waits: {type: array, items: {$ref: "#/components/schemas/Wait"}, description: "Locks first, and then by their waiters; up to 100"}
            processes:
              type: array
              items: {allOf: [{$ref: "#/components/schemas/Looked"}, {$ref: "#/components/schemas/GoroutineCounts"}]}
    GoroutineGroup:
      type: object
      required: [id, state, count, stack, build, processes, examples]
      properties:
        id: {type: string, description: "From the state, the stack and the creator alone, so it is the same in a later look"}
        state: {type: string, description: "In the runtime's words, such as chan receive"}
        count: {type: integer}
        stack: {type: array, items: {$ref: "#/components/schemas/Frame"}, description: "Innermost first; empty if the state is running"}
        stack_truncated: {type: boolean}
        created_by: {$ref: "#/components/schemas/Frame"}
        build: {type: string, description: "One that has this stack"}
        waited_ns: {type: integer, description: "How long the longest wait has lasted at least, where that is known"}
        waits_on: {type: array, items: {type: string}, description: "The names of what the examples wait on"}
        labels:
          description: "pprof labels, the most common first"
          type: array
          items: {type: object, required: [key, value, count], properties: {key: {type: string}, value: {type: string}, count: {type: integer}}}
        labels_truncated: {type: boolean, description: "There are more labels, or their counts may be higher"}
        processes:
          type: array
          items: {allOf: [{$ref: "#/components/schemas/ProcessID"}, {type: object, required: [count], properties: {count: {type: integer}}}]}
        examples: {type: array, items: {$ref: "#/components/schemas/Goroutine"}}
    Goroutine:
      allOf:
        - {$ref: "#/components/schemas/ProcessID"}
        - type: object
          required: [goroutine, stack]
          properties:
            goroutine: {type: integer}
            parent: {type: integer, description: "The goroutine that started it, which may have gone"}
            waited_ns: {type: integer, description: "At least"}
            waits_on: {type: array, items: {$ref: "#/components/schemas/Awaited"}}
            labels: {type: object, additionalProperties: {type: string}}
            stack: {type: array, items: {$ref: "#/components/schemas/Frame"}, description: "Its frames have their variables"}
    Awaited:
      type: object
      required: [kind, address]
      properties:
        kind: {type: string, enum: [channel, mutex, rwmutex, cond, waitgroup]}
        address: {type: string}
        name: {type: string, description: "An expression for it, in a waiter's frame or over package variables"}
    GroupCount:
      type: object
      required: [group, count]
      properties: {group: {type: string, description: "A group's id"}, count: {type: integer}}
    Wait:
      description: "A lock that goroutines wait on, or another thing that more than one does"
      allOf:
        - {$ref: "#/components/schemas/ProcessID"}
        - {$ref: "#/components/schemas/Awaited"}
        - type: object
          required: [count, groups]
          properties:
            count: {type: integer}
            groups: {type: array, items: {$ref: "#/components/schemas/GroupCount"}}
            possible_holders: {type: array, items: {$ref: "#/components/schemas/PossibleHolder"}, description: "The likeliest first"}
    PossibleHolder:
      description: "Goroutines of one group whose frames refer to a lock. None of them need hold it"
      allOf:
        - {$ref: "#/components/schemas/GroupCount"}
        - type: object
          required: [goroutine, state, frame, locking]
          properties:
            goroutine: {type: integer, description: "One of them"}
            state: {type: string}
            frame: {$ref: "#/components/schemas/Frame"}
            locking: {type: boolean, description: "The frame's function can reach its line from a Lock without passing an Unlock"}
            waiting: {type: boolean, description: "They wait on this very lock, and may have taken it before"}
