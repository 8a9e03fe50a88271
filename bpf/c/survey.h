// Counting the calls that reach an instance's entry sites, armed or not. The
// kernel times the count, since the agent may be kept waiting at either end.
// A guarded site also runs when its place does not, so its call is counted where its code counts the hit.
#pragma once

INLINE int surveying(struct instance *in) { return fresh(in->survey.began) && !fresh(in->survey.ended); }

// hear notes the silence up to t. Threads race here, which can only blur it by the time between their calls.
INLINE void hear(struct survey *s, u64 t) {
	s64 silence = t - fresh(s->last);
	s->last = t;
	if (silence > s->silence)
		s->silence = silence;
}

INLINE void survey_call(struct instance *in) {
	add(in->survey.calls, 1);
	hear(&in->survey, now());
}

INLINE void begin_survey(struct instance *in) {
	u64 t = now();
	in->survey.last = in->survey.began = t;
	in->survey.calls = in->survey.silence = 0;
	in->survey.spent = -in->accounts[ACCOUNT_CALLS].spent;
	fresh(in->survey.ended) = 0;
}

INLINE void end_survey(struct instance *in) {
	u64 t = now();
	fresh(in->survey.ended) = t;
	hear(&in->survey, t);
	in->survey.spent += in->accounts[ACCOUNT_CALLS].spent;
}
