import java.lang.ref.Reference;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A program that checks each of its runs against the expected outcome. Input 0 is the plain one. After it come the
 * warm inputs, then the late ones, and last the input of the poll probe.
 */
abstract class CheckedProgram {
    static final class WrongResult extends RuntimeException {
        final transient CheckedProgram program;

        WrongResult(CheckedProgram program, String message) {
            super(message);
            this.program = program;
        }
    }

    /** What a run has noted so far, while other programs run. */
    static final class Progress {
        final int ownPolls = polls, ownSightings = sightings;
        final boolean wasInVirtualThread = isInVirtualThread;
        final char[] seen = java.util.Arrays.copyOf(SIGHTINGS, Math.min(sightings, SIGHTINGS.length));

        void restore() {
            System.arraycopy(seen, 0, SIGHTINGS, 0, seen.length);
            isInVirtualThread = wasInVirtualThread;
            polls = ownPolls;
            sightings = ownSightings;
        }
    }

    static final int CARD_SIZE = 512, RENEWED_ONE_IN = 7;
    static final Outcome OUTCOME = new Outcome();  // for any walk over a heap
    /** For each load of a referent in this run, whether it saw one. The collector decides that. */
    static final char[] SIGHTINGS = new char[1 << 18];
    static int sightings, polls, interruptedPoll, allRuns;
    static Runnable interruption;
    static boolean isInVirtualThread;  // which an interruption cannot wait in

    final int warmInputs, lateInputs, warmUpRuns;
    final String[] keys;
    final Map<String, String> endings = new HashMap<>();
    final Map<String, long[]> words = new HashMap<>();
    final Outcome outcome = new Outcome();
    final int[] calls;
    String entry, key;
    boolean hasReferents, getsReferents;
    List<byte[]> spacers;
    List<Object> built;  // only while a round renews some of them
    int input, runs, placed, renewed;

    CheckedProgram(int warmInputs, int lateInputs, int warmUpRuns) {
        this.warmInputs = warmInputs;
        this.lateInputs = lateInputs;
        this.warmUpRuns = warmUpRuns;
        keys = new String[warmInputs + lateInputs];
        calls = new int[keys.length];
        for (int i = 0; i < keys.length; i++) keys[i] = i + ":";
    }

    abstract void reset();

    abstract void run(Outcome outcome) throws Exception;

    abstract void describe(Outcome outcome);

    /** The key is an input and its sightings. The outcome is an ending, then the words of an Outcome. */
    void expect(String key, String outcome) {
        String[] parts = outcome.split(" ");
        long[] numbers = new long[parts.length - 1];
        for (int i = 0; i < numbers.length; i++) numbers[i] = Long.parseLong(parts[i + 1]);
        endings.put(key, parts[0]);
        words.put(key, numbers);
    }

    void prepare(int input) {
        prepare(input, false);
    }

    /** Objects that are set apart share no card, so that a store to one cannot make up for a card that another lost. */
    void prepare(int input, boolean setsApart) {
        this.input = input;
        spacers = setsApart ? new ArrayList<>() : null;
        apart();
        reset();
    }

    void apart() {
        if (spacers != null) spacers.add(new byte[CARD_SIZE]);
    }

    /** `reset` passes each object that it can fill through here, and uses the one that it gets back. */
    Object place(Object fresh) {
        if (renewed > 0) return ++placed % RENEWED_ONE_IN == renewed % RENEWED_ONE_IN ? fresh : built.get(placed - 1);
        if (built != null) built.add(fresh);
        apart();
        return fresh;
    }

    /** Builds the heap again, from the same objects but for the Nth and every seventh from it. */
    void renew(int number) {
        renewed = number;
        placed = 0;
        reset();
        renewed = 0;
        built = null;
    }

    /** How often the last run with this input called `poll`. A late input has not run yet. */
    int callsOf(int input) {
        return calls[input < warmInputs ? input : 0];
    }

    Method[] methods() throws ClassNotFoundException {
        return Class.forName(getClass().getName() + "$UnderTest").getDeclaredMethods();
    }

    Method entryMethod() throws ClassNotFoundException {
        for (Method method : methods()) if (method.getName().equals(entry)) return method;
        throw new ClassNotFoundException(entry);
    }

    void begin() {
        outcome.clear();
        sightings = polls = 0;
        isInVirtualThread = false;
    }

    void threw(Exception thrown) {
        outcome.ending = thrown.getClass().getSimpleName();
    }

    void end() {
        runs++;
        allRuns++;
        calls[input] = polls;
        key = sightings == 0 ? keys[input] : keys[input].concat(new String(SIGHTINGS, 0, sightings));
    }

    void execute() {
        begin();
        try {
            run(outcome);
        } catch (Exception thrown) {
            threw(thrown);
        }
        end();
    }

    /** How the last run's result and the heap differ from what is expected, or null. */
    String difference() {
        describe(outcome);
        if (!endings.containsKey(key)) unforeseen(key, outcome);
        String difference = outcome.difference(endings.get(key), words.get(key));
        outcome.clear();
        return difference;
    }

    WrongResult wrong(String difference) {
        return new WrongResult(this, difference + " (input " + input + ", run " + runs + ")");
    }

    void check() {
        execute();
        String difference = difference();
        if (difference != null) throw wrong(difference);
    }

    /** Later runs with these sightings must agree with this one, which is printed for oopsieve to judge. */
    void unforeseen(String key, Outcome outcome) {
        StringBuilder text = new StringBuilder(outcome.ending);
        for (int i = 0; i < outcome.size; i++) text.append(' ').append(outcome.words[i]);
        System.out.println("@@ unforeseen " + getClass().getSimpleName() + " " + key + " " + text);
        expect(key, text.toString());
    }

    void warmUp(int until) {
        while (runs < until) {
            prepare(runs % warmInputs);
            check();
        }
    }

    void tryLateInputs() {
        for (int run = 0; run < 2 * lateInputs; run++) {
            prepare(warmInputs + run % lateInputs);
            check();
        }
    }

    static {
        // All programs share this method's profile. With both outcomes in it, no program's code depends on its company.
        for (int i = 0; i < 10_000; i++) saw(i % 2 == 0);
        sightings = 0;
    }

    static int saw(boolean seen) {
        SIGHTINGS[sightings++ & SIGHTINGS.length - 1] = seen ? '1' : '0';
        return seen ? 1 : 0;
    }

    /** For a JDK without Reference.refersTo. */
    static boolean refersTo(Reference<?> reference, Object other) {
        return reference.get() == other;
    }

    static void interruptAt(int poll, Runnable action) {
        interruptedPoll = poll;
        interruption = action;
    }

    /** Never inlined, so a call to it is a safepoint. */
    static void poll() {
        if (isInVirtualThread || ++polls != interruptedPoll) return;
        Progress progress = new Progress();
        interruptedPoll = 0;
        interruption.run();  // It may run other programs.
        progress.restore();
    }
}
