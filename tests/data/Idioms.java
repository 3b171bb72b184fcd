import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.util.Arrays;

/** Correct code whose barriers or hand-written sequences are easy to misread. */
public class Idioms {
    Object field;

    static void testStore(Idioms holder, Object value) {
        holder.field = value;
    }

    static void testStoreCheck(Object[] array, Object value) {
        array[0] = value;
    }

    static void testFill(Object[] array, Object value) {
        for (int i = 0; i < array.length; i++) array[i] = value;
    }

    static void testClear(WeakReference<Object> weak) {
        weak.clear();
    }

    static Object testReferents(WeakReference<Object> weak, PhantomReference<Object> phantom, Object other) {
        return phantom.refersTo(other) ? weak.get() : null;
    }

    static Object testNewReference(Object referent) {
        return new WeakReference<>(referent);
    }

    static int testHash(int[] numbers) {
        return Arrays.hashCode(numbers);
    }

    public static void main(String[] args) {
        Idioms holder = new Idioms();
        Object[][] arrays = {new Comparable<?>[1], new Object[1], new CharSequence[1]};
        WeakReference<Object> weak = new WeakReference<>(holder);
        PhantomReference<Object> phantom = new PhantomReference<>(holder, null);
        for (int i = 0; i < 12_000; i++) {
            testStore(holder, holder);
            testStoreCheck(arrays[i % 3], "");
            testFill(new Object[16], holder);
            testClear(new WeakReference<>(holder));
            testReferents(weak, phantom, i % 2 == 0 ? holder : weak);
            testNewReference(holder);
            testHash(new int[40]);
        }
    }
}
