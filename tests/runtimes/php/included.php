<?php
// points.php includes it.
\Shop\point('include');
