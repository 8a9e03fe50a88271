package mcpserver

// Every word here is in a model's context for the whole of its session.

var (
	target  = field{"target", "object", `Such as {"service":"shop"}. Also host, pid, namespace, workload, pod, build`, true}
	service = field{"service", "string", "Its name", true}
	build   = field{"build", "string", "The start of a build's ID. Default: the newest", false}
	when    = field{"when", "string", `A Go condition: qty > 3, u.Name == "ann", failed(), duration() > 100*time.Millisecond`, false}
	wait    = field{"wait", "string", "How long at most, up to 5m. Default 15s", false}
	limits  = field{"limits", "object", "depth (3 pointers), items (100), string (256 bytes), frames (callers' variables)", false}
)

var tools = []tool{
	{
		name: "services", description: "List the Go services that are running.", readOnly: true, run: listServices,
		fields: []field{{"query", "string", "Only names that contain this", false}},
	},
	{
		name: "find_code", description: "Search a running build's functions by a fuzzy name.", readOnly: true, run: findCode,
		fields: []field{service, {"query", "string", "Such as: cart total. Empty lists the service's own", false}, build},
	},
	{
		name: "read_code", readOnly: true, run: readCode,
		description: "Show the running build's source at a place, which lines can be captured, and the variables readable there.",
		fields:      []field{service, {"place", "string", "Cart.Add, or cart.go:42", true}, build},
	},
	{
		name: "capture", run: capture,
		description: "Wait for a function or a line to run, and return its variables, or why nothing came. " +
			"Give function, or file and line. Nothing is stopped, and nothing stays attached.",
		fields: []field{
			target,
			{"function", "string", "Such as Cart.Add. Gives arguments, results and duration", false},
			{"function_pattern", "string", "In place of function: an RE2 pattern of full names", false},
			{"file", "string", "Such as cart.go", false},
			{"line", "integer", "Gives the locals before the line runs", false},
			when,
			{"watch", "array", "More expressions to capture", false},
			{"log", "string", "A template such as {qty} of {item.SKU}: one line for each snapshot", false},
			{"within", "object", "{function, when}: only inside such a call", false},
			{"count", "integer", "Snapshots to wait for, up to 50. Default 3", false},
			wait, limits,
		},
	},
	{
		name: "catch_errors", run: catchErrors,
		description: "Watch for errors being born anywhere in a service's own code, or for panics. " +
			"Returns each origin with its count and the variables there.",
		fields: []field{
			target,
			{"on", "string", "error (default) or panic", false},
			{"function_pattern", "string", "Only errors in functions that match this RE2 pattern", false},
			{"wait", "string", "How long to watch, up to 5m. Default 10s", false},
			{"when", "string", "A condition on error or panic, such as !errors.Is(error, io.EOF)", false},
			limits,
		},
	},
	{
		name: "record", run: record,
		description: "Record one call of a function: each line that ran, what it assigned, and its callees, with times.",
		fields: []field{
			target, {"function", "string", "Such as Cart.Total", true}, when,
			{"calls", "integer", "How deep to follow callees. Default 2", false}, wait, limits,
		},
	},
	{
		name: "goroutines", readOnly: true, run: goroutines,
		description: "Show what goroutines are doing now, grouped by stack, and what they wait on.",
		fields: []field{
			target,
			{"function_pattern", "string", "Only stacks with a function that matches this RE2 pattern; also shows their variables", false},
		},
	},
	{
		name: "eval", description: "Read package variables now, in each process.", readOnly: true, run: eval,
		fields: []field{target, {"expressions", "array", "Such as len(cache.entries) or main.config.Timeout", true}, limits},
	},
	{
		name: "open", description: "Show all that an earlier snapshot holds at one path.", readOnly: true, run: open,
		fields: []field{
			{"snapshot", "string", "Its ID", true},
			{"path", "string", `Such as order.Items[2] or m["key"]. Empty shows the whole, with its stack`, false},
			{"frame", "integer", "Which caller's variables; 0 is the place itself", false},
			{"from", "integer", "The first line of the answer to show, to go on with a long one", false},
		},
	},
}
