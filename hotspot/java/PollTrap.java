import java.lang.reflect.Method;
import java.nio.LongBuffer;

/**
 * Makes a pause fall on the first poll of a program's compiled code. The thread spins in code that has no poll until
 * the JVM asks it to stop, and then calls the program, so the request is still waiting when that code first looks.
 */
final class PollTrap extends Thread {
    static final int THREAD_WORDS = 192, SPINS = 100_000_000;
    static final long DISARMED_WORD = ~1L;
    static volatile boolean isSpinning, isDone;
    static long pageAt;  // where the thread keeps the address of its polling page

    final Runnable action;

    PollTrap(Runnable action) {
        this.action = action;
        setDaemon(true);
    }

    /** The page follows the polling word. That may hold a stack watermark for a while, or a request. */
    static void findPollingPage() {
        long thread = Internals.javaThread();
        for (int tries = 0; tries < 20; tries++) {
            LongBuffer words = Internals.wordsAt(thread, THREAD_WORDS);
            for (int i = 1; words != null && i < THREAD_WORDS; i++) {
                pageAt = thread + 8 * i;
                if (words.get(i - 1) == DISARMED_WORD && words.get(i) > 0 && words.get(i) % 4096 == 0) return;
            }
            System.gc();
            WhiteBox.call("deoptimizeFrames", false);  // Any safepoint brings the word up to date.
        }
        throw new IllegalStateException("the thread's polling page was not found");
    }

    static void compile() throws Exception {
        Method enter = PollTrap.class.getDeclaredMethod("enter", long.class, Object.class, Object.class);
        if (WhiteBox.isCompiled(enter)) return;
        CheckedProgram nothing = new CheckedProgram(1, 0, 0) {
            void reset() { }

            void run(Outcome outcome) { }

            void describe(Outcome outcome) { }
        };
        // Linking a call would answer the request. So the bytecode runs once now, and then the compiled code does.
        enter(0, nothing, nothing.outcome);
        String[] undoing = WhiteBox.setFlags("-XX:-UseCountedLoopSafepoints", "-XX:LoopStripMiningIter=0");
        WhiteBox.compileAnew(enter);
        WhiteBox.setFlags(undoing);
        enter(0, nothing, nothing.outcome);
    }

    void spring(CheckedProgram program, Outcome outcome) throws Exception {
        isSpinning = isDone = false;
        start();
        enter(OffHeap.UNSAFE.getLong(pageAt), program, outcome);
    }

    /** Its arguments are mere objects, so that no class that is loaded later can undo its code. */
    static void enter(long disarmedPage, Object program, Object outcome) throws Exception {
        isSpinning = true;
        for (int i = 0; i < SPINS && OffHeap.UNSAFE.getLongVolatile(null, pageAt) == disarmedPage && !isDone; i++) { }
        proceed(program, outcome);
    }

    /** Never inlined. The interpreter polls only at a return, or at a branch that it takes. */
    static void proceed(Object program, Object outcome) throws Exception {
        ((CheckedProgram) program).run((Outcome) outcome);
    }

    @Override
    public void run() {
        while (!isSpinning) Thread.yield();
        try {
            action.run();
        } finally {
            isDone = true;
        }
    }
}
