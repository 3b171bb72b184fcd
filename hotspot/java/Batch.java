import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Runs many programs in one JVM, and reports in the lines that hotspot/transcript.py reads. */
final class Batch extends Collector {
    static volatile Object underWay;  // stands for the collection that has been asked for

    final String collector;
    final int collections;
    final boolean stopsAtFailure;
    volatile int collected;

    Batch(String collector, int collections, boolean stopsAtFailure) {
        this.collector = collector;
        this.collections = collections;
        this.stopsAtFailure = stopsAtFailure;
    }

    /** Arguments: the task, the collector, collections per group, programs per group, and the programs' classes. */
    public static void main(String[] arguments) {
        say("started");
        startHeartbeat();
        try {
            String task = arguments[0];
            Batch batch = new Batch(arguments[1], Integer.parseInt(arguments[2]), task.equals("first-failure"));
            List<String> names = List.of(arguments).subList(4, arguments.length);
            int size = Integer.parseInt(arguments[3]);
            for (int start = 0; start < names.size(); start += size) {
                List<String> group = names.subList(start, Math.min(names.size(), start + size));
                if (task.equals("screen")) batch.screen(group);
                else if (task.equals("probe")) batch.probe(group.get(0));
                else batch.test(group);
            }
            end();
        } catch (Throwable thrown) {
            thrown.printStackTrace(System.out);
            say("error " + thrown);
            Runtime.getRuntime().halt(1);
        }
    }

    /** A program may be slow and yet right. It has hung only if a run, or a collection, never ends. */
    static void startHeartbeat() {
        Thread thread = new Thread() {
            @Override
            public void run() {
                while (true) {
                    int runs = CheckedProgram.allRuns;
                    Object collection = underWay;
                    LockSupport.parkNanos(1_000_000_000);
                    if (CheckedProgram.allRuns != runs && (collection == null || collection != underWay)) say("alive");
                }
            }
        };
        thread.setDaemon(true);
        thread.start();
    }

    static void say(String words) {
        // In one write, and on a line of its own, whatever the JVM was printing.
        byte[] line = ("\n@@ " + words + "\n").getBytes();
        System.out.write(line, 0, line.length);
    }

    static void end() {
        say("ended");
        Runtime.getRuntime().halt(0);
    }

    static String nameOf(CheckedProgram program) {
        return program.getClass().getName();
    }

    void test(List<String> names) throws Exception {
        List<CheckedProgram> programs = warmUp(names);
        int before = collected;
        say("compiled");
        while (collections > 0 && !programs.isEmpty()) {
            try {
                disturb(programs, collections);
                break;
            } catch (CheckedProgram.WrongResult wrong) {
                report(wrong);
                programs.remove(wrong.program);
            }
        }
        say("collected " + (collected - before));
        for (CheckedProgram program : programs) {
            say("running " + nameOf(program));
            try {
                program.tryLateInputs();
                say("passed " + nameOf(program) + " " + program.runs);
            } catch (CheckedProgram.WrongResult wrong) {
                report(wrong);
            }
        }
    }

    /** Each runs once before any is warmed up, as a class that one loads may invalidate the code of another. */
    List<CheckedProgram> warmUp(List<String> names) throws ReflectiveOperationException {
        List<CheckedProgram> programs = new ArrayList<>();
        for (String name : names) {
            say("running " + name);
            programs.add((CheckedProgram) Class.forName(name).getDeclaredConstructor().newInstance());
            warmUp(programs, programs.get(programs.size() - 1), 1);
        }
        for (CheckedProgram program : List.copyOf(programs)) {
            say("running " + nameOf(program));
            warmUp(programs, program, program.warmUpRuns);
        }
        return programs;
    }

    void warmUp(List<CheckedProgram> programs, CheckedProgram program, int runs) {
        try {
            program.warmUp(runs);
        } catch (CheckedProgram.WrongResult wrong) {
            report(wrong);
            programs.remove(program);
        }
    }

    void report(CheckedProgram.WrongResult wrong) {
        say("wrong " + nameOf(wrong.program) + " " + wrong.getMessage());
        if (stopsAtFailure) end();
    }

    /** All at once, since no loop can be stopped short of ending the JVM. The JVM names those that keep it waiting. */
    void screen(List<String> names) throws Exception {
        List<Probe> probes = new ArrayList<>();
        for (CheckedProgram program : warmUp(names)) probes.add(new Probe(program));
        say("compiled");
        for (Probe probe : probes) probe.start();
        for (Probe probe : probes) {
            while (!probe.hasEnded() && probe.spent() < Probe.WELL_INSIDE) Thread.sleep(1);
        }
        Probe.askForSafepoint();
        for (Probe probe : probes) {
            if (!probe.hasEnded()) say("answered " + probe.getName());
            say("passed " + probe.getName() + " " + probe.program.runs);
        }
    }

    void probe(String name) throws Exception {
        for (CheckedProgram program : warmUp(List.of(name))) {
            say("compiled");
            Probe probe = new Probe(program);
            String complaint = probe.complaint();
            say((probe.hasEnded() ? "finished " : "answered ") + name);
            say(complaint == null ? "passed " + name + " " + program.runs : "long-wait " + name + " " + complaint);
        }
    }

    /** Counts only if it shows: a flag can make System.gc() do nothing. */
    @Override
    void collect() {
        WeakReference<Object> witness = new WeakReference<>(new Object());
        Object[] mover = {new Object()};
        long before = addresses(mover)[0];
        underWay = mover;
        super.collect();
        underWay = null;
        if (witness.get() == null || addresses(mover)[0] != before) collected++;
    }

    /** Also counts the objects that move. A second try is made for a collector that found nothing worth moving. */
    @Override
    void collectPrepared(List<CheckedProgram> programs) {
        Object[][] heaps = new Object[programs.size()][];
        long[][] before = new long[heaps.length][];
        for (int i = 0; i < heaps.length; i++) {
            Outcome outcome = CheckedProgram.OUTCOME;
            programs.get(i).describe(outcome);
            heaps[i] = java.util.Arrays.copyOf(outcome.objects, outcome.objectCount + 1);
            heaps[i][outcome.objectCount] = new Object();  // stands in for a program that has none
            outcome.clear();
            before[i] = addresses(heaps[i]);
        }
        int[] moved = new int[heaps.length];
        for (int tries = 0, unmoved = 1; tries < 3 && unmoved > 0; tries++) {
            collect();
            unmoved = 0;
            for (int i = 0; i < heaps.length; i++) {
                long[] after = addresses(heaps[i]);
                moved[i] = 0;
                for (int k = 0; k < after.length; k++) if (after[k] != before[i][k]) moved[i]++;
                if (moved[i] == 0) unmoved++;
            }
        }
        for (int i = 0; i < heaps.length; i++) say("moved " + nameOf(programs.get(i)) + " " + moved[i]);
    }

    /** For each object, a number that changes with its address and not with its colour. */
    long[] addresses(Object[] objects) {
        long[] addresses = new long[objects.length];
        Object[] cell = new Object[1];
        long offset = OffHeap.UNSAFE.arrayBaseOffset(Object[].class);
        boolean isNarrow = OffHeap.UNSAFE.arrayIndexScale(Object[].class) == 4;
        for (int i = 0; i < objects.length; i++) {
            cell[0] = objects[i];
            long bits = isNarrow ? OffHeap.UNSAFE.getInt(cell, offset) : OffHeap.UNSAFE.getLong(cell, offset);
            if (collector.equals("zgc-single")) bits &= (1L << 42) - 1;
            // The colour is in the low 16 bits, and also decides how far the address is shifted.
            if (collector.equals("zgc-gen")) bits = bits >>> 16 >>> Long.numberOfTrailingZeros(bits >>> 16);
            addresses[i] = bits;
        }
        return addresses;
    }
}
