// Ending a held call whose return will not be seen, since the return sites have
// to go. The agent takes the call out of the pairing, waits for as long as it can
// tell that the call goes on, and then has the program end it with that duration.
#pragma once

struct overdue {
	struct call_key key;
	struct call call;
	u64 duration;
};

// take_overdue returns 0 if the call was still open. Its chunks stay.
SEC("syscall")
int take_overdue(struct overdue *asked) {
	struct call_key key = asked->key;
	struct call *c = map_lookup(&calls, &key);
	struct instance *in = map_lookup(&instances, &key.instance);
	if (!in || !c || c->id != asked->call.id || map_delete(&calls, &key))
		return 1;
	count_calls(in, -1);
	asked->duration = now() - asked->call.start;
	return 0;
}

// end_overdue runs the code of an unwound call, with a depth of 0 to tell it
// apart. This is the agent's thread, so the machine is stopped: every read fails.
SEC("syscall")
int end_overdue(struct overdue *asked) {
	u32 id = asked->key.instance;
	struct call c = asked->call;
	struct instance *in = map_lookup(&instances, &id);
	if (!in)
		return 1;
	struct machine *m = claim(in);
	if (!m) {
		abandon(in, &c);
		return 1;
	}
	m->call = c;
	if (restore(m, in)) {
		m->r[REG_CALL_DEPTH] = 0;
		m->r[REG_CALL_NOTE] = c.note;
		m->r[REG_CALL_DURATION] = asked->duration;
		m->pc = c.unwound;
		m->rounds = m->reads = m->slow_rounds = 0;
		m->stopped = 1;
		m->late_pops = LATE_POPS; // the goroutine in its registers is an earlier hit's
		run(m, in);
	} else {
		abandon(in, &m->call);
	}
	unclaim(m, in);
	return 0;
}
