import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

final class Handles {
    static VarHandle field(Class<?> owner, String name) {
        try {
            return MethodHandles.lookup().unreflectVarHandle(owner.getDeclaredField(name));
        } catch (ReflectiveOperationException missing) {
            throw new LinkageError(name, missing);
        }
    }

    static VarHandle elements(Class<?> array) {
        return MethodHandles.arrayElementVarHandle(array);
    }
}
