import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;

/** Runs compiled programs while collections disturb them. They take turns, so that one collection serves them all. */
class Collector {
    void collect() {
        System.gc();
    }

    /** Each heap is collected between its making and its use, so that barriers meet pointers that are out of date. */
    void collectPrepared(List<Subject> subjects) {
        collect();
    }

    void disturb(List<Subject> subjects, int collections) throws InterruptedException {
        for (Subject subject : subjects) subject.prepare(0);
        collectPrepared(subjects);
        for (Subject subject : subjects) {
            subject.check();
            collectAtPolls(subject, Subject.polls, (collections + 7) / 8);
            subject.prepare(0);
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
                for (Subject subject : subjects) {
                    turns.release();
                    subject.check();
                    subject.prepare(turn % subject.warmInputs);
                }
            }
        } finally {
            while (thread.isAlive()) {
                turns.release();
                thread.join(1);
            }
        }
        for (Subject subject : subjects) if (subject.lateInputs > 0) subject.prepare(subject.warmInputs);
        collect();
        for (Subject subject : subjects) if (subject.lateInputs > 0) subject.check();
    }

    void collectAtPolls(Subject subject, int polls, int times) {
        Random random = new Random(polls);
        for (int i = 0; i < times && polls > 0; i++) {
            subject.prepare(0);
            Subject.collectingPoll = 1 + random.nextInt(polls);
            try {
                subject.check();
            } finally {
                Subject.collectingPoll = 0;
            }
        }
    }
}
