package plan

import (
	"time"
	"unsafe"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
)

// The words of the mark of a goroutine that is being recorded.
const (
	recordingAt = markAt + 8 + 8*iota // the number of the recorded call
	stepNumberAt
	beganAt     // the time at which the recorded call did
	delayAt     // what the traps have taken since
	clockAt     // the time less that, at the last site
	rootDepthAt // of the recorded call, or 0 on a goroutine that it started
	stoppedAt   // 1 once the goroutine sends no more steps
	topAt       // the address of the innermost frame
	framesAt    // the followed frames. The first stands for what is below them, at depth 0

	lastFrameAt = framesAt + (markAt+vm.MarkBytes-framesAt)/frameBytes*frameBytes - frameBytes
)

// A frame. Its first word is its depth, its function's number and its level.
const (
	frameDepth    = 0
	frameFunction = 4
	frameLevel    = 5
	frameCall     = 6  // the number of the call site that is open, or 0
	frameOwed     = 8  // a bit for each variable that has been assigned since it was last shown
	frameNote     = 16 // a generic function's dictionary
	frameBytes    = 24

	// unfollowed is regLevel in a frame that sends no steps.
	unfollowed = 255
)

// attend starts the code of a site for the goroutine in regG, in the frame at regCFA.
func (r *recorder) attend(unmarked vm.Label) {
	r.a.Clock(regArrived)
	r.a.FindMark(regG, vm.Imm(markAt), unmarked)
	r.a.Call(regLink, r.resume)
}

// popWhile drops the frames whose depth is op regDepth.
func (r *recorder) popWhile(op vm.Op, depth vm.Operand) {
	a := r.a
	defer a.Scope()()
	again, done := a.Here(), a.Label()
	a.JumpIf(vm.OpEq, regMarked, vm.Imm(framesAt), done)
	a.JumpIf(op.Not(), a.Loaded(regMarked.Plus(frameDepth), 4), depth, done)
	a.Set(regMarked, regMarked.Plus(-frameBytes))
	a.Jump(again)
	a.Bind(done)
}

// push makes the frame at regDepth the innermost, at regLevel.
func (r *recorder) push(function int) {
	a := r.a
	defer a.Scope()()
	a.Set(regMarked, regMarked.Plus(frameBytes))
	word := a.Calc(vm.OpShl, regLevel, vm.Imm(8*frameLevel))
	a.Do(vm.OpAdd, word, word, regDepth.Plus(int64(function)<<(8*frameFunction)))
	a.Store(regMarked, word)
	a.Store(regMarked.Plus(frameOwed), vm.RegZero)
}

// setCall notes which call site of the innermost frame is open.
func (r *recorder) setCall(number int) {
	a := r.a
	defer a.Scope()()
	a.Store(regMarked, a.New(a.Loaded(regMarked, frameCall).Plus(int64(number)<<(8*frameCall))))
}

// tick moves the goroutine's clock on to this site. What is taken off for a
// trap is an estimate, and is made less where it would turn the clock back.
func (r *recorder) tick() {
	a := r.a
	defer a.Scope()()
	now, last := a.Calc(vm.OpSub, regArrived, a.Loaded(vm.Imm(delayAt), 8)), a.Loaded(vm.Imm(clockAt), 8)
	a.If(vm.OpLess, now, last, func() { a.Set(now, last) })
	a.Store(vm.Imm(clockAt), now)
	a.Store(vm.Imm(delayAt), a.Calc(vm.OpSub, regArrived, now))
	a.Load(regMarked, vm.Imm(topAt), 8)
}

func (r *recorder) ifRunning(body func()) {
	defer r.a.Scope()()
	r.a.If(vm.OpEq, r.a.Loaded(vm.Imm(stoppedAt), 8), vm.RegZero, body)
}

// cut sends the goroutine's last step.
func (r *recorder) cut(why capture.Cut) {
	a := r.a
	defer a.Scope()()
	r.setWord(capture.StepWordAt, vm.Imm(why))
	r.send(&capture.Step{Kind: capture.StepCut}, nil)
	a.Store(vm.Imm(stoppedAt), a.New(vm.Imm(1)))
	a.Set(regLevel, vm.Imm(unfollowed))
}

func (r *recorder) setWord(at int64, value vm.Operand) {
	defer r.a.Scope()()
	r.a.Store(vm.Imm(vm.BlockAt+at), r.a.New(value))
}

// send writes the code that sends a step. fill, if there is one, adds its roots.
func (r *recorder) send(step *capture.Step, fill func(*recordWriter)) {
	w := &recordWriter{compiler: r.compiler, Block: capture.Block{Bytes: capture.StepBytes, Step: step}}
	if fill != nil {
		fill(w)
	}
	w.begin()
	r.a.Call(regInnerLink, r.stamp)
	w.walk()
	r.a.Emit(vm.KindStep)
}

// list adds a group of a view's variables to a record.
func (w *recordWriter) list(v *view, group capture.Group) {
	w.Groups = append(w.Groups, group)
	for i, variable := range v.lists[group] {
		w.variable(&v.scope, capture.Root{Name: variable.Name, Group: group, Index: i, Type: variable.Type}, variable)
	}
	if why, ok := v.unknown[group]; ok {
		w.Roots = append(w.Roots, capture.Root{Name: "...", Group: group, Index: len(v.lists[group]), Missing: &why})
	}
}

const headerCallAt = vm.RecordAt + int64(unsafe.Offsetof(vm.Header{}.Call))

func (r *recorder) writeRoutines() {
	a := r.a
	a.Registers(regTemps, walk.FirstRegister-1)
	lost := a.Label()

	// resume sets regMarked to the innermost frame that has not ended, and regLevel if that is the site's own.
	a.Bind(r.resume)
	r.goroutine(lost)
	r.tick()
	r.popWhile(vm.OpNotBelow, regDepth.Plus(1))
	a.Set(regLevel, vm.Imm(unfollowed))
	r.ifRunning(func() {
		a.If(vm.OpEq, a.Loaded(regMarked.Plus(frameDepth), 4), regDepth, func() { a.Load(regLevel, regMarked.Plus(frameLevel), 1) })
		age := a.Calc(vm.OpSub, regArrived, a.Loaded(vm.Imm(beganAt), 8))
		a.If(vm.OpNotLess, age, vm.Imm(capture.RecordingSeconds*time.Second), func() { r.cut(capture.CutByTime) })
		a.If(vm.OpNotBelow, a.Loaded(vm.Imm(stepNumberAt), 8), vm.Imm(capture.RecordingSteps), func() { r.cut(capture.CutByCount) })
	})
	a.Goto(regLink)
	a.Bind(lost)
	a.Unmark(regG)
	a.Exit()

	// suspend adds what the site has taken, and saves the mark. Without room for it, the recording lacks its steps and says so.
	a.Bind(r.suspend)
	back, over := a.Label(), a.Label()
	a.If(vm.OpEq, a.Loaded(vm.Imm(rootDepthAt), 8), vm.RegZero, func() {
		a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(stoppedAt), 8), vm.RegZero, over)
	})
	a.Store(vm.Imm(topAt), regMarked)
	left := a.Temp()
	a.ClockAfterTrap(left)
	a.Store(vm.Imm(delayAt), a.Calc(vm.OpSub, left, a.Loaded(vm.Imm(clockAt), 8)))
	a.Mark(regG, vm.Imm(markAt), back)
	a.Bind(back)
	a.Goto(regLink)
	a.Bind(over)
	a.Unmark(regG)
	a.Goto(regLink)

	// stamp fills in what every step has. Its caller's temporary registers stay as they are.
	a.Bind(r.stamp)
	a.Registers(vm.RegLeaf, vm.RegFirst-1)
	number := a.New(a.Loaded(vm.Imm(stepNumberAt), 8).Plus(1))
	a.Store(vm.Imm(stepNumberAt), number)
	a.Store(vm.Imm(vm.BlockAt+capture.StepNumberAt), number)
	a.Store(vm.Imm(vm.BlockAt+capture.StepClockAt), a.Loaded(vm.Imm(clockAt), 8))
	a.Store(vm.Imm(vm.BlockAt+capture.StepHeightAt), a.Calc(vm.OpDiv, a.New(regMarked.Plus(-framesAt)), vm.Imm(frameBytes)))
	a.Store(vm.Imm(headerCallAt), a.Loaded(vm.Imm(recordingAt), 8))
	a.Goto(regInnerLink)
}

// started follows a new goroutine, if a call made at this point would be.
func (r *recorder) started(child vm.Reg) {
	a, hook := r.a, r.a.Label()
	defer a.Scope()()
	a.Set(regCFA, vm.RegZero) // which is below every frame
	r.attend(hook)
	skip, full := a.Label(), a.Label()
	level := a.Loaded(regMarked.Plus(frameLevel), 1)
	a.JumpIf(vm.OpNotBelow, level, vm.Imm(r.Calls), skip)
	r.ifRunning(func() {
		g, _ := r.Binary.LookupType("runtime.g") // which the hook's own site has needed
		for at, field := range []string{"goid", "gopc", "startpc"} {
			offset, _ := goruntime.Member(g, field)
			value := a.Peeked(child.Plus(offset), 8, skip)
			if at > 0 {
				a.Do(vm.OpSub, value, value, vm.RegBias)
			}
			r.setWord(capture.StepWordAt+8*int64(at), value)
		}
		r.send(&capture.Step{Kind: capture.StepGo}, nil)
		a.Call(regLink, r.suspend)

		for _, at := range []vm.Imm{stepNumberAt, rootDepthAt} {
			a.Store(at, vm.RegZero)
		}
		a.Store(vm.Imm(framesAt), a.Calc(vm.OpShl, a.Loaded(regMarked.Plus(frameLevel), 1), vm.Imm(8*frameLevel)))
		a.Store(vm.Imm(topAt), a.New(vm.Imm(framesAt)))
		a.Mark(child, vm.Imm(markAt), full)
		a.Jump(hook)
		a.Bind(full)
		a.Load(vm.RegGoroutine, vm.Imm(vm.BlockAt+capture.StepWordAt), 8)
		a.Set(regMarked, vm.Imm(framesAt))
		r.cut(capture.CutByRoom)
		a.Jump(hook)
	})
	a.Bind(skip)
	a.Call(regLink, r.suspend)
	a.Bind(hook)
}

func (r *recorder) ended() {
	a, done := r.a, r.a.Label()
	a.Set(regCFA, vm.RegZero)
	r.attend(done)
	r.ifRunning(func() { r.send(&capture.Step{Kind: capture.StepGone}, nil) })
	a.Unmark(regG)
	a.Bind(done)
}

func (r *recorder) unwound() {
	a, done := r.a, r.a.Label()
	defer a.Scope()()
	a.Set(regRecording, vm.RegZero)
	a.Clock(regArrived)
	a.FindMark(regG, vm.Imm(markAt), done)
	r.tick()
	r.popWhile(vm.OpNotBelow, regDepth)
	r.ifRunning(func() {
		r.setWord(capture.StepWordAt, a.Loaded(vm.Imm(delayAt), 8))
		r.send(&capture.Step{Kind: capture.StepUnwound}, nil)
	})
	root, goesOn := a.Loaded(vm.Imm(rootDepthAt), 8), a.Label()
	a.JumpIf(vm.OpEq, root, vm.RegZero, goesOn)
	a.JumpIf(vm.OpBelow, root, regDepth, goesOn)
	r.finish()
	a.Jump(done)
	a.Bind(goesOn)
	a.Call(regLink, r.suspend)
	a.Bind(done)
}

// finish removes the mark of the recorded call's own goroutine, and keeps what the call's end needs.
func (r *recorder) finish() {
	a := r.a
	defer a.Scope()()
	a.Load(regRecording, vm.Imm(recordingAt), 8)
	a.Do(vm.OpSub, regElapsed, a.Loaded(vm.Imm(clockAt), 8), a.Loaded(vm.Imm(beganAt), 8))
	a.Unmark(regG)
}

// writePanics writes the hook that has a panic's value, for the callees that it ends.
func (r *recorder) writePanics() {
	t, err := r.Binary.LookupType("interface {}")
	if err != nil {
		return
	}
	v := newView(point{Site: locate.Site{Function: r.roots[0].Name}})
	v.lists[capture.Panic] = []eval.Variable{{Name: "panic", Type: t, Pieces: eval.Words(r.arch.FirstArg, r.secondArgument())}}
	r.hook("runtime.gopanic", func() {
		r.a.Set(regG, r.arch.G)
		r.a.Set(regCFA, vm.RegZero)
		r.attend(r.exit.done)
		r.ifRunning(func() {
			r.send(&capture.Step{Kind: capture.StepPanic}, func(w *recordWriter) { w.list(v, capture.Panic) })
		})
		r.a.Call(regLink, r.suspend)
		r.a.Exit()
	})
}
