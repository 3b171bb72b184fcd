import java.lang.foreign.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import jdk.incubator.vector.*;

/** Uses what real programs contain, on JDK 25 or later. It needs --add-modules jdk.incubator.vector. */
public class Modern {
    static final ScopedValue<String> USER = ScopedValue.newInstance();
    static final MethodHandle STRLEN = Linker.nativeLinker().downcallHandle(
            Linker.nativeLinker().defaultLookup().find("strlen").get(),
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
    static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;
    static final VectorSpecies<Byte> BYTES = ByteVector.SPECIES_128;
    static final VarHandle NEXT;
    static MethodHandle varying;
    static Object sink;
    Object next;

    static {
        try {
            NEXT = MethodHandles.lookup().findVarHandle(Modern.class, "next", Object.class);
            varying = MethodHandles.lookup().findVirtual(String.class, "concat", MethodType.methodType(String.class, String.class));
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    static int scoped() { return USER.get().length(); }

    static int bound(String name) { return ScopedValue.where(USER, name).call(Modern::scoped); }

    static long foreign(MemorySegment text) throws Throwable { return (long) STRLEN.invokeExact(text); }

    static long segment(MemorySegment memory) {
        long sum = 0;
        for (long i = 0; i < memory.byteSize() / 4; i++) sum += memory.getAtIndex(ValueLayout.JAVA_INT, i);
        return sum;
    }

    static String handle(String a) throws Throwable { return (String) varying.invokeExact(a, "x"); }

    static Object swap(Modern holder, Object value) {
        NEXT.compareAndSet(holder, null, value);
        return NEXT.getAndSet(holder, NEXT.getAcquire(holder));
    }

    static int strings(String a, String b) {
        return a.indexOf(b) + a.indexOf("cd") + a.compareTo(b) + a.indexOf('e') + (a.equals(b) ? 1 : 0) + (a + b).hashCode()
                + a.getBytes(java.nio.charset.StandardCharsets.UTF_8).length + new String(a.toCharArray()).length();
    }

    static int arrays(int[] a, Object[] objects) {
        sink = Arrays.copyOf(objects, objects.length + 3);
        sink = objects.clone();
        sink = new Object[a.length];
        return Arrays.mismatch(a, a.clone()) + Arrays.hashCode(a);
    }

    static int supers(Object value) { return value instanceof CharSequence ? 1 : value instanceof Comparable ? 2 : value instanceof Runnable ? 3 : 4; }

    static boolean references(WeakReference<Object> weak, Object value) {
        boolean is = weak.refersTo(value) || weak.refersTo(null);
        Reference.reachabilityFence(value);
        return is;
    }

    static float dot(float[] a, float[] b) {
        FloatVector sum = FloatVector.zero(FLOATS);
        for (int i = 0; i < a.length; i += FLOATS.length()) {
            VectorMask<Float> within = FLOATS.indexInRange(i, a.length);
            sum = FloatVector.fromArray(FLOATS, a, i, within).fma(FloatVector.fromArray(FLOATS, b, i, within), sum);
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    static int gather(int[] a, int[] order) {
        IntVector picked = IntVector.fromArray(INTS, a, 0, order, 0);
        sink = picked;
        picked.compress(picked.lt(5)).rearrange(INTS.iotaShuffle(1, 1, true)).intoArray(a, 0, order, 0);
        return picked.lt(3).trueCount();
    }

    static int find(byte[] text) { return ByteVector.fromArray(BYTES, text, 0).eq((byte) 7).firstTrue(); }

    static void sines(float[] a) { FloatVector.fromArray(FLOATS, a, 0).lanewise(VectorOperators.SIN).intoArray(a, 0); }

    public static void main(String[] arguments) throws Throwable {
        MemorySegment text = Arena.global().allocateFrom("some text of a few words");
        int[] ints = new int[64], order = new int[64];
        Object[] values = {"s", 1, new Thread(), new Object()};
        Modern holder = new Modern();
        for (int i = 0; i < 30_000; i++) {
            bound("a");
            foreign(text);
            segment(text);
            handle("h");
            swap(holder, values[i & 3]);
            strings((i & 1) == 0 ? "abcdefghijklmnopqrstuvwxyz" : "ab\u4e16cdefghijklmnop", (i & 2) == 0 ? "def" : "\u4e16c");
            arrays(ints, values);
            supers(values[i & 3]);
            references(new WeakReference<>(values[i & 3]), values[i >> 2 & 3]);
            dot(new float[37], new float[37]);
            gather(ints, order);
            find(new byte[16]);
            sines(new float[16]);
            Thread.ofVirtual().start(() -> { Object kept = new int[1]; Thread.yield(); sink = kept; }).join();
        }
    }
}
