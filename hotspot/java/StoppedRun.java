import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * One run of a program, in a thread that stops at a poll or a runtime call of the compiled code itself. The collector
 * can then do anything before the run goes on. These threads take turns, so nothing races.
 */
final class StoppedRun extends Thread {
    static final int SMALL_OBJECT = 24, ARRAY_HEADER = 16;  // bytes
    static final String SMALL_TLABS = "-XX:TLABSize=16384";
    static Gate polls;  // The JVM logs each poll that enters it, before it looks at the thread's flag.
    static Object filler;
    static int stopped;

    final CheckedProgram program;
    final Round round;
    final Semaphore ended = new Semaphore(0), dismissed = new Semaphore(0);
    final Object flagging = new Object();
    boolean isOver;
    NativeThread self;
    CheckedProgram.Progress progress;

    StoppedRun(CheckedProgram program, Round round) {
        this.program = program;
        this.round = round;
        setDaemon(true);
    }

    static void setUp(boolean countsPolls) throws IOException, ReflectiveOperationException {
        NativeThread.findFields();
        if (countsPolls) polls = new Gate("safepoint=trace", 0);
    }

    /** Linking a call would enter the JVM. So the bytecode runs once first, and then the compiled code does. */
    static void compile() throws Exception {
        Method enter = StoppedRun.class.getDeclaredMethod("enter", long.class, int.class, long.class, Object.class);
        if (WhiteBox.isCompiled(enter)) return;
        enterNothing();
        WhiteBox.compileAnew(enter);
        enterNothing();
    }

    static void enterNothing() throws Exception {
        CheckedProgram nothing = new CheckedProgram(1, 0, 0) {
            void reset() { }

            void run(Outcome outcome) { }

            void describe(Outcome outcome) { }
        };
        enter(Internals.javaThread(Thread.currentThread()), 0, NativeThread.DISARMED_WORD, nothing);
    }

    /**
     * Unlinks every call site, and links the first few of each program again. Each of these runs stops as it links one,
     * and goes on in the interpreter, which links none.
     */
    static void linkUpTo(Round round, List<CheckedProgram> programs) throws Exception {
        WhiteBox.call("clearInlineCaches0", false);
        enterNothing();
        List<CheckedProgram> left = programs;
        for (int site = 1; site < round.number && !left.isEmpty(); site++) {
            List<StoppedRun> runs = new ArrayList<>();
            for (CheckedProgram program : left) {
                Schedule.beginStep();
                program.prepare(round.inputOf(program));
                StoppedRun run = new StoppedRun(program, round);
                if (run.begin()) runs.add(run);
            }
            WhiteBox.call("deoptimizeFrames", false);
            left = new ArrayList<>();
            for (StoppedRun run : runs) {
                Schedule.beginStep();
                run.finish();
                left.add(run.program);
            }
        }
    }

    /** It is compiled, since the interpreter would stop right after the stores. */
    static void enter(long thread, int flags, long pollingWord, Object program) throws Exception {
        OffHeap.UNSAFE.compareAndSwapLong(null, thread + NativeThread.wordAt, NativeThread.DISARMED_WORD, pollingWord);
        OffHeap.UNSAFE.putInt(null, thread + NativeThread.flagsAt, flags);
        proceed(program);
        OffHeap.UNSAFE.putInt(null, thread + NativeThread.flagsAt, 0);
    }

    /** Never inlined, so that no class that is loaded later can undo its caller's code. */
    static void proceed(Object program) throws Exception {
        ((CheckedProgram) program).run(((CheckedProgram) program).outcome);
    }

    @Override
    public void run() {
        NativeThread own = new NativeThread(this);
        program.begin();
        if (round.place == Round.Place.POLL) own.armLoopPolls();
        if (round.place == Round.Place.ALLOCATION) leaveRoom(own, SMALL_OBJECT * (round.number - 1L));
        long word = round.place == Round.Place.RETURN ? NativeThread.WORD_FOR_RETURNS : NativeThread.DISARMED_WORD;
        try {
            enter(own.address, round.countsPolls() ? 0 : NativeThread.OBJ_DEOPT, word, program);
        } catch (Exception thrown) {
            program.threw(thrown);
        } catch (Error thrown) {
            Schedule.fatal = thrown;
        }
        program.end();
        if (round.countsPolls()) {
            // If it were flagged now, it would stop with the gate's lock, which the thread that is to free it needs.
            synchronized (flagging) {
                isOver = true;
                own.setFlagged(false);
            }
            polls.open();
        }
        ended.release();
        dismissed.acquireUninterruptibly();  // Until then its record may be written to.
    }

    static void leaveRoom(NativeThread own, long bytes) {
        long spare = own.roomInTlab() - ARRAY_HEADER - bytes;
        if (spare > 0 && spare < 1 << 20) filler = new byte[(int) spare];
    }

    /** Returns whether the run has stopped within the program. If not, it is over. */
    boolean begin() throws IOException, InterruptedException, ClassNotFoundException {
        if (round.place == Round.Place.METHOD) {
            // A call of its old code has the runtime find the new.
            List<Method> callees = Round.compiledCallees(program);
            if (!callees.isEmpty()) WhiteBox.compileAnew(callees.get((round.number - 1) % callees.size()));
        }
        if (round.countsPolls()) polls.shutAt(String.join("/", Collections.nCopies(round.number, GateKeeper.NEW_POLL)));
        start();
        self = new NativeThread(this);
        if (round.countsPolls()) {
            boolean isHeld = polls.awaitLine() != null;
            synchronized (flagging) {
                self.setFlagged(isHeld && !isOver);
            }
            polls.open();
        }
        while (ended.availablePermits() == 0 && !(self.isFlagged() && self.isBlocked())) LockSupport.parkNanos(20_000);
        progress = new CheckedProgram.Progress();
        if (ended.availablePermits() == 0 && isWithinProgram()) {
            stopped++;
            return true;
        }
        finish();
        return false;
    }

    /** Elsewhere it could hold a lock that others need. */
    boolean isWithinProgram() {
        for (StackTraceElement frame : getStackTrace()) if (frame.getClassName().endsWith("UnderTest")) return true;
        return false;
    }

    void finish() throws InterruptedException {
        progress.restore();
        boolean mayWait = self.isFlagged();
        self.setFlagged(false);
        if (mayWait) NativeThread.wakeAll();
        while (!ended.tryAcquire(200, TimeUnit.MILLISECONDS)) NativeThread.wakeAll();
        dismissed.release();
    }
}
