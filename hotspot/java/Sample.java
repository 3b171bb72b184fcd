import java.lang.ref.WeakReference;

/** A few accesses that need each kind of barrier. The prover is checked on their code before it judges a JVM. */
final class Sample {
    Sample next;
    int number;

    static void call() {}

    static int testLoad(Sample from) { return from.next.next.number; }

    static void testStore(Sample into, Sample value) { into.next = value; }

    static void testStoreElement(Sample[] into, int index, Sample value) { into[index] = value; }

    static int testAcrossCall(Sample held) {
        call();
        return held.number;
    }

    static Sample testAllocate(Sample value) {
        Sample made = new Sample();
        made.next = value;
        return made;
    }

    static Object testReferent(WeakReference<Sample> weak) { return weak.get(); }

    public static void main(String[] arguments) {
        Sample one = new Sample();
        one.next = one;
        Sample[] array = new Sample[2];
        WeakReference<Sample> weak = new WeakReference<>(one);
        for (int round = 0; round < 400; round++) {
            testLoad(one);
            testAcrossCall(one);
            testAllocate(one);
            testReferent(weak);
            testStore(one, one);
            testStoreElement(array, round & 1, one);
        }
    }
}
