import java.lang.reflect.Field;
import sun.misc.Unsafe;

final class OffHeap {
    static final Unsafe UNSAFE;

    static {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
        } catch (ReflectiveOperationException missing) {
            throw new LinkageError("theUnsafe", missing);
        }
    }
}
