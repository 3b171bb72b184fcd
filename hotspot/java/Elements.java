import java.lang.reflect.Array;

final class Elements {
    /** Fills the array with the pattern, again and again. */
    static void repeat(Object array, Object pattern) {
        int length = Array.getLength(array), done = Array.getLength(pattern);
        System.arraycopy(pattern, 0, array, 0, done);
        for (; done < length; done *= 2) System.arraycopy(array, 0, array, done, Math.min(done, length - done));
    }
}
