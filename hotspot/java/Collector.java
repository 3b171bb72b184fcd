import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;

/** Runs compiled programs while collections disturb them. They take turns, so that one collection serves them all. */
class Collector {
    static final int USUAL_COLLECTIONS = 6;

    void collect() {
        System.gc();
    }

    /** Each heap is collected between its making and its use, so that barriers meet pointers that are out of date. */
    void collectPrepared(List<CheckedProgram> programs) {
        collect();
    }

    void runMoved(List<CheckedProgram> programs) {
        for (CheckedProgram program : programs) program.prepare(0);
        collectPrepared(programs);
        for (CheckedProgram program : programs) program.check();
    }

    void disturb(List<CheckedProgram> programs, int collections) throws InterruptedException {
        for (CheckedProgram program : programs) program.prepare(0);
        collectPrepared(programs);
        for (CheckedProgram program : programs) {
            program.check();
            collectAtPolls(program, CheckedProgram.polls, (collections + 7) / 8);
            program.prepare(0);
        }
        Semaphore turns = new Semaphore(0);
        Thread thread = new Thread(() -> {
            for (int i = 0; i < collections; i++) {
                turns.acquireUninterruptibly();
                collect();
                turns.drainPermits();
            }
        });
        thread.setDaemon(true);
        thread.start();
        try {
            for (int turn = 1; thread.isAlive(); turn++) {
                for (CheckedProgram program : programs) {
                    turns.release();
                    program.check();
                    program.prepare(turn % program.warmInputs);
                }
            }
        } finally {
            while (thread.isAlive()) {
                turns.release();
                thread.join(1);
            }
        }
        for (CheckedProgram program : programs) if (program.lateInputs > 0) program.prepare(program.warmInputs);
        collect();
        for (CheckedProgram program : programs) if (program.lateInputs > 0) program.check();
    }

    void collectAtPolls(CheckedProgram program, int polls, int times) {
        Random random = new Random(polls);
        for (int i = 0; i < times && polls > 0; i++) {
            program.prepare(0);
            CheckedProgram.interruptAt(1 + random.nextInt(polls), System::gc);
            try {
                program.check();
            } finally {
                CheckedProgram.interruptAt(0, null);
            }
        }
    }
}
