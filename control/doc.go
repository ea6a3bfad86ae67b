// Package control designs and analyses feedback for linear systems, discrete ([System]) or [Continuous].
//
// Make one from its matrices, a [TransferFunction], a [ZerosPolesGain], a [PID] or a [Delay], and join them by
// [Series], [Parallel], [Append] and [Feedback]. [LQR], [LQI], [Place], [Kalman] and [LQG] design for a plant;
// [Sensitivities], [Margins] and [DiskMargins] judge the loop; and a system's methods sample it, reduce it, and give
// its poles, zeros, responses and norms. [RandomPlant], [RandomFleet] and [RandomExperts] draw test problems.
//
// Invariants:
//   - Feedback is negative: u = −K x for a gain, and u = −K(z) y for a controller.
//   - Times are in seconds and frequencies in rad/s, or per sample where Dt is 0.
//   - Arguments are never modified, and results share no memory with them.
//   - Bad input gives an error that [errors.Is] can tell apart, never a panic or a hang.
package control
