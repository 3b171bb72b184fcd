package jdk.test.whitebox;

import java.lang.reflect.Executable;

/** HotSpot binds its test interface to a class of this name on the boot path. We need only one of its methods. */
public class WhiteBox {
    private static native void registerNatives();

    static {
        registerNatives();
    }

    public native boolean enqueueMethodForCompilation0(Executable method, int level, int bci);
}
